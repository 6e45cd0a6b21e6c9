// 256 bins of bytes: a grid-stride loop of atomics on shared memory, between two barriers.
#include "harness.h"

constexpr int BINS = 256;

#ifndef PEER
__global__ void histogram(int n, const unsigned char *in, unsigned *counts) {
  __shared__ unsigned bins[BINS];
  bins[threadIdx.x] = 0;
  __syncthreads();
  for (int i = blockIdx.x * blockDim.x + threadIdx.x; i < n; i += gridDim.x * blockDim.x)
    atomicAdd(&bins[in[i]], 1u);
  __syncthreads();
  counts[blockIdx.x * BINS + threadIdx.x] = bins[threadIdx.x];
}
#endif

// The same counts as the kernel's: block b has every run of BINS bytes whose number is b modulo
// the number of blocks.
static void histogram_loop(int n, int blocks, const unsigned char *in, unsigned *counts) {
#pragma omp parallel for
  for (int b = 0; b < blocks; ++b) {
    unsigned bins[BINS] = {};
    for (int start = b * BINS; start < n; start += blocks * BINS)
      for (int i = start; i < std::min(n, start + BINS); ++i) ++bins[in[i]];
    std::copy_n(bins, BINS, counts + b * BINS);
  }
}

int main() {
  const int n = grown(1 << 22) + 37;
  const Extent block{BINS}, grid{120};
  std::vector<unsigned char> in(n);
  std::vector<unsigned> want(grid.x * BINS, -1);
  for (int i = 0; i < n; ++i) in[i] = i * 2654435761u >> 24;
  Buffer din(in);
  Buffer counts(want);
  return compare([&] { RUN(histogram, grid, block, 0, n, din, counts); }, counts,
                 [&] { histogram_loop(n, grid.x, in.data(), want.data()); }, want, 0);
}
