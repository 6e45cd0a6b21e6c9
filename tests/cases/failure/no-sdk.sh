# A GPU whose SDK is missing gets gantry's advice after clang's, and the advice works.

echo '__global__ void k() {}' | tee a.cu >a.hip
mkdir none
for command in 'c++ --offload-arch=cpu,sm_90 --cuda-path=none a.cu' 'c++ --offload-arch=gfx90a --rocm-path=none a.hip' \
  'hipcc --offload-arch=gfx90a --rocm-path=none a.hip'; do
  expect_failure "help: 'gantry doctor' tells how to get it; GANTRY_ARCH=cpu" gantry $command -c
  GANTRY_ARCH=cpu gantry $command -c
done
