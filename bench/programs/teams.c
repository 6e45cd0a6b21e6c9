// A `target teams distribute parallel for` over data that is already on the device.
//   teams small     64 iterations: the figure is the time of a launch
//   teams large     4 million, each with some arithmetic: the figure is the time of one
// It also prints how many processors were busy, as CPU time over wall time.
#include <omp.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

#ifndef GROWTH
#define GROWTH 1
#endif

static void step(float *x, int n, int work) {
#pragma omp target teams distribute parallel for
  for (int i = 0; i < n; i++) {
    float value = x[i];
    for (int k = 0; k < work; k++)
      value = value * 0.5f + 1;
    x[i] = omp_is_initial_device() ? 0 : value;
  }
}

int main(int argc, char **argv) {
  int large = argc > 1 && strcmp(argv[1], "large") == 0;
  int n = large ? GROWTH << 22 : 64, work = large ? 32 : 1;
  int launches = large ? 5 : 50000 * GROWTH;
  float *x = calloc(n, sizeof *x);
  double seconds, busy;
#pragma omp target data map(tofrom : x[0 : n])
  {
    step(x, n, work);
    double start = omp_get_wtime();
    clock_t cpu = clock();
    for (int i = 0; i < launches; i++)
      step(x, n, work);
    seconds = omp_get_wtime() - start;
    busy = (clock() - cpu) / (seconds * CLOCKS_PER_SEC);
  }
  for (int i = 0; i < n; i++)
    if (x[i] != 2)
      return printf("FAIL: element %d is %g\n", i, x[i]), 1;
  printf("%.2f processors\n%.3f ns/op\n", busy, seconds * 1e9 / launches / (large ? n : 1));
  return 0;
}
