# GANTRY_CHECK reports host code that touches device memory, a kernel given a host pointer, and the
# thread of a kernel that faults.
# shellcheck source=../kernels/common.bash
. "${0%/*}/../kernels/common.bash"

cat >a.cu <<'EOF'
__global__ void set(int value, int *to) { to[1] = value; }
__global__ void one(int *to, long at) { __syncthreads(); if (blockIdx.y == 2 && threadIdx.x == 5) to[at] = 1; }
int main(int, char **arguments) {
  static int plain[2];
  Array<> device(2);
  int *pinned;
  cudaMallocHost(&pinned, 8);
  set<<<1, 1>>>(7, device - 1), set<<<1, 1>>>(7, pinned);
  EXPECT_EACH(device, i ? 0 : 7);
  switch (*arguments[1]) {
  case 'r': return device[0] != 7;
  case 'w': return device[1] = 0;
  case 'p': return set<<<1, 1>>>(7, plain), cudaDeviceSynchronize();
  case 'k': return one<<<dim3(2, 3), 8>>>(0, 4), cudaDeviceSynchronize();
  case 'b': return one<<<dim3(1, 3), 8>>>(device, 1 << 28), cudaDeviceSynchronize();
  case 'n': return *(volatile int *)8;
  }
}
EOF
$CXX $CPU -O1 a.cu -o app
for mistake in read write pointer; do ./app $mistake; done
export GANTRY_CHECK=1
./app sound
ulimit -c 0
crashes() { if ./app "$1" 2>said; then fail "$1 went unnoticed"; else [ $? = 139 ]; fi; }
for mistake in read write; do
  crashes $mistake
  expect_match 'host code has touched device memory' said
done
crashes kernel
expect_match "kernel 'one\(int\*, long\)': thread \(5, 0, 0\) of block \(., 2, 0\) has touched 0x10, which is not valid" said
crashes beyond
expect_match 'of block \(0, 2, 0\) has touched 0x[0-9a-f]+, which is beyond the end of device memory' said
crashes null
expect_no_match gantry said
expect_failure "kernel 'set\(int, int\*\)': argument 2 is 0x[0-9a-f]+, which is not device memory" ./app pointer
