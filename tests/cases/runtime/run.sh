# `gantry run` builds and runs in one step, and ends as the program does.

cat >main.c <<'EOT'
#include <math.h>
#include <omp.h>
#include <signal.h>
#include <stdio.h>
int main(int argc, char **argv) {
  int on_host = 1;
#pragma omp target map(from: on_host)
  on_host = omp_is_initial_device();
  printf("%d %g %c", on_host, cbrt(argc + 5), getchar());
  for (int i = 1; i < argc; i++) printf(" [%s]", argv[i]);
  fflush(stdout);
  return argc == 2 ? raise(SIGKILL) : argc == 1 ? STATUS : 0;
}
EOT
expect_output '0 2 x [a b] [--help]' gantry run -DSTATUS=0 main.c -- 'a b' --help <<<x
status() { "$@" >out 2>said </dev/null && echo 0 || echo $?; }
expect_output 42 status gantry run main.c -DSTATUS=42
expect_output 137 status gantry run main.c -DSTATUS=0 -- kill
expect_match 'main was ended by .*SIGKILL' said

echo '#include <iostream>
int main() { std::cout << "c++"; }' >other.cpp
expect_output c++ gantry run other.cpp
expect_failure "undeclared identifier 'STATUS'" gantry run main.c

# The line is read as the compiler reads it.
cp other.cpp cxx.c
expect_output c++ gantry run -x c++ cxx.c
echo '-x c++ cxx.c' >options
expect_output c++ gantry run @options
expect_output c++ gantry run -Werror -fno-openmp other.cpp
expect_failure 'no file to run' gantry run -I include.c
for option in '-o out' -oout -c -fsyntax-only -M -shared --offload-device-only; do
  expect_failure "go after '--'" gantry run main.c $option
done
for option in '-###' --dry-run --print-graph; do
  gantry run -DSTATUS=1 $option main.c >said 2>&1
  expect_match main.c said
done
expect_failure 'no file to run' gantry run

# A newcomer's mistakes.
touch k.h
expect_failure 'k.h is a header' gantry run k.h
expect_failure "go after '--'" gantry run main.c 100
echo '#include <hip/hip_runtime.h>
__global__ void k(int *p) { *p = threadIdx.x; }
int main(int count, char **) { printf("hip"); if (count > 1) k<<<1, 1>>>(0); return hipDeviceSynchronize(); }' | tee hip.cpp >hip.cu
expect_output hip gantry run --offload-arch=cpu hip.cpp
expect_output 139 status gantry run --offload-arch=cpu hip.cu -- crash
expect_match 'help: GANTRY_CHECK=1' said
expect_failure 'use -x hip' $CXX --offload-arch=cpu -c hip.cu
echo '__device__ int f(); __global__ void k(int *p) { *p = f(); } int main() {}' >caller.cu
echo '__device__ int f() { return 1; }' >callee.cu
expect_failure 'compile both with -fgpu-rdc' gantry run --offload-arch=cpu caller.cu callee.cu
expect_failure 'undefined device symbol' gantry run --offload-arch=cpu -fgpu-rdc caller.cu
expect_no_match help failure.log
echo '__global__ void a() {} __global__ void b() { a<<<1, 1>>>(); } int main() {}' >nested.cu
expect_failure 'a kernel cannot launch another' gantry run --offload-arch=cpu nested.cu
expect_absent a.out main
expect_no_scratch
