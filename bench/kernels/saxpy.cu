// out = a*x + y: one element per thread, no barrier, a partly filled last block.
#include "harness.h"

#ifndef PEER
__global__ void saxpy(int n, float a, const float *x, const float *y, float *out) {
  int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i < n) out[i] = a * x[i] + y[i];
}
#endif

static void saxpy_loop(int n, float a, const float *x, const float *y, float *out) {
#pragma omp parallel for
  for (int i = 0; i < n; ++i) out[i] = a * x[i] + y[i];
}

int main() {
  const int n = grown(1 << 22) + 37;
  const float a = 1.5f;
  const Extent block{256}, grid{blocks_for(n, block.x)};
  std::vector<float> x(n), y(n), want(n, -1.0f);
  for (int i = 0; i < n; ++i) {
    x[i] = float(i % 1021);
    y[i] = float(i % 509);
  }
  Buffer dx(x), dy(y), out(want);
  return compare([&] { RUN(saxpy, grid, block, 0, n, a, dx, dy, out); }, out,
                 [&] { saxpy_loop(n, a, x.data(), y.data(), want.data()); }, want);
}
