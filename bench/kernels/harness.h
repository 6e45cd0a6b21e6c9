// What the kernel benchmarks share. Each is a CUDA program. With -DPEER it is a C++ program that
// runs the kernel of the same name in peer.cl through OpenCL instead, on the same data.
//
// A program checks its kernel against a plain OpenMP loop, and prints the best time of each.
#pragma once

#include <algorithm>
#include <chrono>
#include <cmath>
#include <cstdio>
#include <cstdlib>
#include <vector>

struct Extent {
  unsigned x, y = 1;
};

inline unsigned blocks_for(unsigned count, unsigned block) { return (count + block - 1) / block; }

#ifndef GROWTH
#define GROWTH 1
#endif

// The size that makes GROWTH times the work, which goes as its `power`. It is a multiple of `unit`.
constexpr int grown(int size, int power = 1, int unit = 1) {
  static_assert(GROWTH == 1 || GROWTH == 10);
  const double roots[] = {10, 3.1623, 2.1544};
  return int(size * (GROWTH == 1 ? 1 : roots[power - 1]) / unit + 0.5) * unit;
}

#define CHECK(call)                                             \
  if (int error = (call)) {                                     \
    std::fprintf(stderr, "error %d from %s\n", error, #call);   \
    std::exit(2);                                               \
  }

#ifdef PEER
#include "opencl.h"
#else

template <class T> struct Buffer {
  T *address;
  size_t size;

  Buffer(const std::vector<T> &values) : size(values.size()) {
    CHECK(cudaMalloc((void **)&address, size * sizeof(T)))
    CHECK(cudaMemcpy(address, values.data(), size * sizeof(T), cudaMemcpyHostToDevice))
  }
  std::vector<T> read() const {
    std::vector<T> values(size);
    CHECK(cudaMemcpy(values.data(), address, size * sizeof(T), cudaMemcpyDeviceToHost))
    return values;
  }
  operator T *() const { return address; }
};

// Launches a kernel, and waits for it.
#define RUN(kernel, grid, block, shared, ...)                                              \
  do {                                                                                     \
    kernel<<<dim3(grid.x, grid.y), dim3(block.x, block.y), shared>>>(__VA_ARGS__);         \
    CHECK(cudaGetLastError())                                                              \
    CHECK(cudaDeviceSynchronize())                                                         \
  } while (0)

#endif

// In seconds. The untimed runs let the threads of whatever ran before stop spinning.
template <class F> double best_time(F run) {
  using clock = std::chrono::steady_clock;
  auto since = [](clock::time_point t) {
    return std::chrono::duration<double>(clock::now() - t).count();
  };
  for (auto start = clock::now(); since(start) < 0.25;) run();
  double best = 1e30;
  for (int i = 0; i < 20; ++i) {
    auto start = clock::now();
    run();
    best = std::min(best, since(start));
  }
  return best;
}

template <class T, class Kernel, class Loop>
int compare(Kernel kernel, const Buffer<T> &result, Loop loop, const std::vector<T> &want,
            double tolerance = 1e-5) {
  double kernel_time = best_time(kernel), loop_time = best_time(loop);
  std::vector<T> got = result.read();
  for (size_t i = 0; i < got.size(); ++i)
    if (!(std::fabs(double(got[i]) - want[i]) <= tolerance * (1 + std::fabs(double(want[i]))))) {
      std::fprintf(stderr, "element %zu: kernel %g, loop %g\n", i, double(got[i]), double(want[i]));
      return 1;
    }
  std::printf("%g %g\n", kernel_time, loop_time);
  return 0;
}
