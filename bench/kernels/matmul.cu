// C = A*B with 16x16 shared-memory tiles: two barriers inside a loop.
// The host loop uses the i-k-j order, which compilers vectorise.
#include "harness.h"

constexpr int TILE = 16;

// n is a multiple of TILE.
#ifndef PEER
__global__ void matmul(int n, const float *a, const float *b, float *c) {
  __shared__ float as[TILE][TILE], bs[TILE][TILE];
  int tx = threadIdx.x, ty = threadIdx.y;
  int row = blockIdx.y * TILE + ty, col = blockIdx.x * TILE + tx;
  float sum = 0;
  for (int t = 0; t < n; t += TILE) {
    as[ty][tx] = a[row * n + t + tx];
    bs[ty][tx] = b[(t + ty) * n + col];
    __syncthreads();
    for (int k = 0; k < TILE; ++k) sum += as[ty][k] * bs[k][tx];
    __syncthreads();
  }
  c[row * n + col] = sum;
}
#endif

static void matmul_loop(int n, const float *a, const float *b, float *c) {
#pragma omp parallel for
  for (int i = 0; i < n; ++i) {
    for (int j = 0; j < n; ++j) c[i * n + j] = 0;
    for (int k = 0; k < n; ++k) {
      float aik = a[i * n + k];
      for (int j = 0; j < n; ++j) c[i * n + j] += aik * b[k * n + j];
    }
  }
}

int main() {
  const int n = grown(512, 3, TILE);
  const Extent block{TILE, TILE}, grid{n / TILE, n / TILE};
  std::vector<float> a(n * n), b(n * n), want(n * n, -1.0f);
  for (int i = 0; i < n * n; ++i) {  // Small integers, so that every sum is exact.
    a[i] = float(i % 13 - 5);
    b[i] = float(i % 17 - 7);
  }
  Buffer da(a), db(b), c(want);
  return compare([&] { RUN(matmul, grid, block, 0, n, da, db, c); }, c,
                 [&] { matmul_loop(n, a.data(), b.data(), want.data()); }, want);
}
