# With no image for a device, the program says what it has and what was found.
# needs: cuda
. "${0%/*}/common.bash"

cat >main.c <<'EOT'
#include <omp.h>
#include <stdio.h>
int main(void) {
  int x = 1;
#pragma omp target data map(x)
#pragma omp target map(x)
  x++;
  printf("%d %d\n", x, omp_get_num_devices());
}
EOT
echo 'extern "C" __global__ void k() {}' >k.cu
nvcc -cubin -arch=sm_90 k.cu -o nvidia
clang++ -x hip $HIP_BARE --offload-arch=gfx942 --offload-device-only --no-gpu-bundle-output -c k.cu -o amd
$CC $CPU -c main.c
for image in nvidia:sm_90 amd:gfx942; do
  $CC main.o -Wl,--override-image=openmp="${image%:*}" -o app
  expect_failure "its images: ${image#*:}\$" ./app
  expect_match 'devices found: cpu' failure.log
  expect_match 'compile it with --offload-arch=cpu' failure.log
done
expect_output '2 0' env -u OMP_TARGET_OFFLOAD ./app 2>said
expect_output 1 grep -c 'target regions run on the host' said

$CC main.o -o app
GANTRY_DEVICES=nvidia expect_failure 'devices found: none' ./app
expect_output '2 4' env GANTRY_DEVICES=amd,cpu ./app

# What pruning has removed is not among them.
echo '__global__ void k() {} int main() { k<<<1, 1>>>(); return cudaDeviceSynchronize() != 0; }' >both.cu
$CXX $CUDA --offload-arch=cpu,sm_90 --no-cuda-include-ptx=all both.cu -o both
gantry prune --keep sm_90 --in-place both >/dev/null
expect_failure 'its images: sm_90$' ./both
