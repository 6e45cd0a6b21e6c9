# Data is fetched ahead for the rounds of a grid-stride loop, for the rows of a tile and across barriers,
# but not for a plain stream. Fetching past the end of an array does no harm.
# shellcheck source=tests/cases/kernels/common.bash
. "${0%/*}/common.bash"

# prefetches BODY BLOCK: runs a kernel that numbers 4,096 places, and says whether it fetches ahead.
prefetches() {
  cat >k.cu <<EOF
__global__ void number(int n, int *out) {
  int i = blockIdx.x * blockDim.x + threadIdx.x;
  $1
}
int main() {
  Array<> out(4096);
  number<<<4, dim3($2)>>>(4096, out);
  EXPECT_EACH(out, i);
}
EOF
  $CXX $CPU -O2 k.cu -o app && ./app >&2 || return
  rm -rf images && gantry extract -o images app >/dev/null
  llvm-objdump -d images/* >code
  grep -q 'prefetcht0' code && echo yes || echo no
}
expect_output no prefetches 'out[i] = i;' 1024
expect_output yes prefetches '__syncthreads(); out[i] = i;' 1024
expect_output yes prefetches 'i += threadIdx.y * 512; out[i] = i;' '128, 8'
expect_output yes prefetches 'for (; i < n; i += gridDim.x * blockDim.x) out[i] = i;' 64
