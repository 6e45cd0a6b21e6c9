# With no -o, gantry nvcc names its outputs as nvcc does: one for each source, and all in -odir.
# needs: cuda
nvcc="gantry nvcc -nogpuinc -arch=sm_80"
for name in a b; do { echo "#include \"$SUPPORT/gpu.h\"" && gpu_source $name; } >$name.cu; done
echo 'int main(void) { return 0; }' >main.c
echo 'int other;' >other.c

# makes FILES OPTION...: those appear in -odir, and nothing in the working directory.
makes() {
  rm -rf out && mkdir out
  local before=(./*)
  $nvcc -odir out "${@:2}" >/dev/null
  expect_output "$1" xargs < <(ls out)
  expect_output "${before[*]}" echo ./*
}
makes 'a.o b.o main.o other.o' -c main.c a.cu other.c b.cu
makes 'a.o b.o' -dc a.cu b.cu
cp out/a.o .
makes 'a.ptx b.ptx' -ptx a.cu b.cu
expect_match kernel_b out/b.ptx
makes 'a.cubin b.cubin' -cubin a.cu b.cu
makes 'a.fatbin b.fatbin' -fatbin a.cu b.cu
cuda_has out/b.fatbin sm_80 kernel_b
makes a_dlink.o -dlink a.o
makes a.a -lib a.o other.c
makes a.out main.c other.c
makes a.out -run main.c
makes '' -E -c main.c

$nvcc -ptx a.cu b.cu
ls a.ptx b.ptx >/dev/null
$nvcc -odir out -c main.c -o named.o
ls named.o >/dev/null
expect_failure 'cannot specify -o' $nvcc -ptx a.cu b.cu -o both.ptx
