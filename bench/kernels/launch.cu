// An empty kernel of one block, launched and waited for. There is no loop to compare it with.
#include "harness.h"

#ifndef PEER
__global__ void empty(int) {}
#endif

int main() {
  const int launches = 200;
  const Extent block{256}, grid{GROWTH};
  double time = best_time([&] {
    for (int i = 0; i < launches; ++i) RUN(empty, grid, block, 0, i);
  });
  std::printf("%g 0\n", time / launches);
}
