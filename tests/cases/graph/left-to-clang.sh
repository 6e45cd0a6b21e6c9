# What only clang's own driver can do is still done, with gantry as its tools. Side files stay the host's.
omp_unit one 1
printing_main one
$CC -fopenmp --offload-arch=cpu -MJ entry.json -c one.c
expect_match '"file": "one.c"' entry.json
$CC -fuse-ld=lld main.o one.o -o app
expect_output 1 ./app

$CC $OMP -g -gsplit-dwarf -ftime-trace --coverage -c one.c
ls one.dwo one.json one.gcno >/dev/null
llvm-dwarfdump one.dwo >described
expect_match 'DW_AT_name.*"one"' described

# Clang's driver has no CPU device for CUDA and HIP. What needs none works, and the rest is refused.
gpu_source a >a.cu
for model in cuda hip; do
  compile="$CXX -x $model --offload-arch=cpu a.cu"
  $compile --analyze
  $compile -MJ entry.json --offload-host-only -c -o host.o
  for option in '-MJ entry.json' "-working-directory $PWD"; do
    expect_failure "cannot be compiled for 'cpu' with '${option% *}'" $compile $option -c
  done
done
expect_absent a.o
