# For CUDA and HIP on the CPU too, -E and -S give a text that compiles again to the same program.
# needs: cuda
cat >k.cu <<'EOT'
#include <stdio.h>
#if defined __CUDA_ARCH__ || defined __HIP_DEVICE_COMPILE__
#define SIDE 1234
#else
#define SIDE 5678
#endif
__global__ void k() { int got = SIDE; printf("%d ", got); }
int main() { k<<<1, 1>>>(); WAIT(); printf("%d", SIDE); }
EOT
for model in cuda hip; do
  compile="$CXX -x $model --offload-arch=cpu -DWAIT=${model}DeviceSynchronize k.cu"
  $compile -E >printed.ii
  $compile -E -o named.ii
  expect_same printed.ii named.ii
  expect_output 2 grep -c __START__ named.ii
  $compile -S
  for text in named.ii k.s; do
    $CXX $text -o app
    expect_output '1234 5678' ./app
  done
  for side in device:1234 host:5678; do
    $compile -E --offload-${side%:*}-only >one.ii
    expect_output "got = ${side#*:}" grep -o 'got = [0-9]*' one.ii
  done
  $compile -E -dM >macros
  expect_output '#define SIDE 5678' grep 'define SIDE' macros
done

both="$CXX $CUDA --offload-arch=cpu,sm_80 -DWAIT=cudaDeviceSynchronize k.cu"
$both -E -o both.ii
expect_output 3 grep -c __START__ both.ii
$CXX $CUDA both.ii -o app
gantry check --no-jit --arch sm_80 app
GANTRY_DEVICES=cpu expect_output '1234 5678' ./app
expect_failure "both 'cpu' and a GPU" $both -E --offload-device-only -o device.ii
