// Prefix sums of each run of 256 integers, by Hillis and Steele's doubling: eight times the
// additions of the loop, and seventeen barriers.
#include "harness.h"

constexpr int BLOCK = 256;

#ifndef PEER
__global__ void scan(const int *in, int *out) {
  __shared__ int sums[BLOCK];
  int t = threadIdx.x, i = blockIdx.x * blockDim.x + t;
  sums[t] = in[i];
  __syncthreads();
  for (int step = 1; step < blockDim.x; step *= 2) {
    int before = t >= step ? sums[t - step] : 0;
    __syncthreads();
    sums[t] += before;
    __syncthreads();
  }
  out[i] = sums[t];
}
#endif

static void scan_loop(int n, const int *in, int *out) {
#pragma omp parallel for
  for (int start = 0; start < n; start += BLOCK)
    for (int i = start, sum = 0; i < start + BLOCK; ++i) out[i] = sum += in[i];
}

int main() {
  const int n = grown(1 << 22);
  const Extent block{BLOCK}, grid{n / BLOCK};
  std::vector<int> in(n), want(n, -1);
  for (int i = 0; i < n; ++i) in[i] = i % 1021;
  Buffer din(in), out(want);
  return compare([&] { RUN(scan, grid, block, 0, din, out); }, out,
                 [&] { scan_loop(n, in.data(), want.data()); }, want, 0);
}
