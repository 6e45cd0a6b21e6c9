// Sum of each run of 256 integers by a tree in dynamic shared memory: nine
// barriers per block, with half as many threads at work after each.
#include "harness.h"

constexpr int BLOCK = 256;

#ifndef PEER
__global__ void reduce(int n, const int *in, int *sums) {
  extern __shared__ int part[];
  unsigned t = threadIdx.x;
  int i = blockIdx.x * blockDim.x + t;
  part[t] = i < n ? in[i] : 0;
  __syncthreads();
  for (unsigned step = blockDim.x / 2; step > 0; step /= 2) {
    if (t < step) part[t] += part[t + step];
    __syncthreads();
  }
  if (t == 0) sums[blockIdx.x] = part[0];
}
#endif

static void reduce_loop(int n, int blocks, const int *in, int *sums) {
#pragma omp parallel for
  for (int b = 0; b < blocks; ++b) {
    int end = (b + 1) * BLOCK < n ? (b + 1) * BLOCK : n, sum = 0;
    for (int i = b * BLOCK; i < end; ++i) sum += in[i];
    sums[b] = sum;
  }
}

int main() {
  const int n = grown(1 << 22) + 37;
  const Extent block{BLOCK}, grid{blocks_for(n, BLOCK)};
  std::vector<int> in(n), want(grid.x, -1);
  for (int i = 0; i < n; ++i) in[i] = i % 1021;
  Buffer din(in), sums(want);
  return compare([&] { RUN(reduce, grid, block, BLOCK * sizeof(int), n, din, sums); }, sums,
                 [&] { reduce_loop(n, grid.x, in.data(), want.data()); }, want, 0);
}
