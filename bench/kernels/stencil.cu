// Five-point stencil on 32x8 blocks: no barrier, a guard on all four edges.
#include "harness.h"

#ifndef PEER
__global__ void stencil(int w, int h, const float *in, float *out) {
  int x = blockIdx.x * blockDim.x + threadIdx.x;
  int y = blockIdx.y * blockDim.y + threadIdx.y;
  if (x > 0 && x < w - 1 && y > 0 && y < h - 1) {
    int i = y * w + x;
    out[i] = 0.5f * in[i] + 0.125f * (in[i - 1] + in[i + 1] + in[i - w] + in[i + w]);
  }
}
#endif

static void stencil_loop(int w, int h, const float *in, float *out) {
#pragma omp parallel for
  for (int y = 1; y < h - 1; ++y)
    for (int x = 1; x < w - 1; ++x) {
      int i = y * w + x;
      out[i] = 0.5f * in[i] + 0.125f * (in[i - 1] + in[i + 1] + in[i - w] + in[i + w]);
    }
}

int main() {
  const int w = 2000, h = grown(2000) + 1;
  const Extent block{32, 8}, grid{blocks_for(w, block.x), blocks_for(h, block.y)};
  std::vector<float> in(w * h), want(w * h, -1.0f);  // The border must stay -1.
  for (int i = 0; i < w * h; ++i) in[i] = float((i % 1021) * (i % 31) % 257);
  Buffer din(in), out(want);
  return compare([&] { RUN(stencil, grid, block, 0, w, h, din, out); }, out,
                 [&] { stencil_loop(w, h, in.data(), want.data()); }, want);
}
