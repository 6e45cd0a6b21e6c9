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
expect_absent a.out main
expect_no_scratch
