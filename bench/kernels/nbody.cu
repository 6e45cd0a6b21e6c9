// The pull on each body of all the others: an inner loop over tiles of bodies in shared memory.
// The host loop has the bodies that are pulled innermost, where it can be vectorised.
#include "harness.h"

constexpr int BLOCK = 256;
constexpr float SOFTENING = 0.01f;

#ifndef PEER
// `in` has all the x, then y, z and mass. n is a multiple of BLOCK.
__global__ void nbody(int n, const float *in, float *out) {
  __shared__ float tile[4][BLOCK];
  int t = threadIdx.x, i = blockIdx.x * BLOCK + t;
  float x = in[i], y = in[n + i], z = in[2 * n + i], ax = 0, ay = 0, az = 0;
  for (int start = 0; start < n; start += BLOCK) {
    for (int part = 0; part < 4; ++part) tile[part][t] = in[part * n + start + t];
    __syncthreads();
    for (int j = 0; j < BLOCK; ++j) {
      float dx = tile[0][j] - x, dy = tile[1][j] - y, dz = tile[2][j] - z;
      float square = dx * dx + dy * dy + dz * dz + SOFTENING;
      float pull = tile[3][j] / (square * sqrtf(square));
      ax += dx * pull, ay += dy * pull, az += dz * pull;
    }
    __syncthreads();
  }
  out[i] = ax, out[n + i] = ay, out[2 * n + i] = az;
}
#endif

static void nbody_loop(int n, const float *in, float *out) {
#pragma omp parallel for
  for (int start = 0; start < n; start += BLOCK) {
    float sums[3][BLOCK] = {};
    for (int j = 0; j < n; ++j)
      for (int t = 0; t < BLOCK; ++t) {
        int i = start + t;
        float dx = in[j] - in[i], dy = in[n + j] - in[n + i], dz = in[2 * n + j] - in[2 * n + i];
        float square = dx * dx + dy * dy + dz * dz + SOFTENING;
        float pull = in[3 * n + j] / (square * std::sqrt(square));
        sums[0][t] += dx * pull, sums[1][t] += dy * pull, sums[2][t] += dz * pull;
      }
    for (int part = 0; part < 3; ++part) std::copy_n(sums[part], BLOCK, out + part * n + start);
  }
}

int main() {
  const int n = grown(4096, 2, BLOCK);
  const Extent block{BLOCK}, grid{n / BLOCK};
  std::vector<float> in(4 * n), want(3 * n, -1.0f);
  for (int i = 0; i < 4 * n; ++i) in[i] = float((i * 2654435761u) >> 12) / (1 << 17);
  Buffer din(in), out(want);
  return compare([&] { RUN(nbody, grid, block, 0, n, din, out); }, out,
                 [&] { nbody_loop(n, in.data(), want.data()); }, want, 1e-3);
}
