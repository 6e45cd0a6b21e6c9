# A guard on threadIdx.x from below holds for just the right threads, whatever the limit and the block.
# shellcheck source=tests/cases/kernels/common.bash
. "${0%/*}/common.bash"

cat >k.cu <<'EOF'
#include <initializer_list>
#include <limits.h>

// Adding shows a thread that runs twice. What it adds is also worked out on the host.
template <class F> __global__ void each(long *out, const int *in, int limit, F body) {
  body(out + blockIdx.x * blockDim.x + threadIdx.x, in, threadIdx.x, limit);
}

__global__ void fill(int *in) { in[threadIdx.x] = 3 * threadIdx.x + 1; }

template <class F> void check(F body) {
  int table[256];
  for (int i = 0; i < 256; ++i) table[i] = 3 * i + 1;
  Array<int> in(256);
  fill<<<1, 256>>>(in.device);
  for (int width : {96, 48, 16, 24, 1})
    for (int limit : {0, 1, 15, 16, 17, 31, 32, 47, 48, 95, 96, 97, -1, -40, INT_MAX, INT_MIN}) {
      Array<long> out(96);
      each<<<96 / width, width>>>(out.device, in.device, limit, body);
      EXPECT_EACH(out, ({ long it = 0; body(&it, table, i % width, limit); it; }));
    }
}

#define CASE(statement) \
  check([] __host__ __device__(long *out, const int *in, unsigned t, int limit) { statement; });

int main() {
  CASE(if (t >= limit) *out += in[t - limit])
  CASE(if (t > limit) *out += in[t - limit - 1])
  CASE(if (int(t) >= limit) *out += in[t] + long(int(t - limit)))
  CASE(if (limit < int(t)) *out += in[t])
  CASE(if (t > 0) *out += in[t - 1] + long(limit))
  CASE(if (size_t(t) >= size_t(long(limit))) *out += in[t - limit])
  CASE(if (long(t) > long(limit) * 2) *out += in[t])
  CASE(*out += 1 + (t >= limit ? in[t - limit] : 0))
  CASE(if (t < limit) return; *out += in[t - limit])
}
EOF
runs_every_way k.cu
expect_no_match 'on fibers' remarks.log
