// A transpose through 32x32 tiles of shared memory, by blocks of 32x8 threads.
// The host loop works on the same tiles.
#include "harness.h"

constexpr int TILE = 32, ROWS = 8;

#ifndef PEER
// n is a multiple of TILE.
__global__ void transpose(int n, const float *in, float *out) {
  __shared__ float tile[TILE][TILE + 1];
  int x = blockIdx.x * TILE + threadIdx.x, y = blockIdx.y * TILE + threadIdx.y;
  for (int j = 0; j < TILE; j += ROWS) tile[threadIdx.y + j][threadIdx.x] = in[(y + j) * n + x];
  __syncthreads();
  x = blockIdx.y * TILE + threadIdx.x, y = blockIdx.x * TILE + threadIdx.y;
  for (int j = 0; j < TILE; j += ROWS) out[(y + j) * n + x] = tile[threadIdx.x][threadIdx.y + j];
}
#endif

static void transpose_loop(int n, const float *in, float *out) {
#pragma omp parallel for
  for (int top = 0; top < n; top += TILE)
    for (int left = 0; left < n; left += TILE)
      for (int y = top; y < top + TILE; ++y)
        for (int x = left; x < left + TILE; ++x) out[y * n + x] = in[x * n + y];
}

int main() {
  const int n = grown(2016, 2, TILE);
  const Extent block{TILE, ROWS}, grid{n / TILE, n / TILE};
  std::vector<float> in(n * n), want(n * n, -1.0f);
  for (int i = 0; i < n * n; ++i) in[i] = float(i);
  Buffer din(in), out(want);
  return compare([&] { RUN(transpose, grid, block, 0, n, din, out); }, out,
                 [&] { transpose_loop(n, in.data(), want.data()); }, want, 0);
}
