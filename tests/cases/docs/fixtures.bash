# shellcheck shell=bash disable=SC2153
# The files that the manual's commands name. `for_PAGE` makes a page's in the working directory.

export PATH=$PREFIX/bin:$PATH
SHARED=$PWD/shared
unset CC CXX # The pages name their compilers.

# Clang includes its wrapper of the vendor's headers in every CUDA and HIP file, at over a second
# for each side. One that is found first puts support/gpu.h in their place.
light_headers() {
  mkdir "$SHARED/light"
  echo "#include \"$SUPPORT/gpu.h\"" |
    tee "$SHARED"/light/__clang_{cuda,hip}_runtime_wrapper.h >/dev/null
  echo '#define __CUDACC__' >>"$SHARED/light/__clang_cuda_runtime_wrapper.h"
  export CPATH=$SHARED/light
}

# The pages' commands name no SDK, so this puts the parts of ROCm in their usual layout. The recorder
# is its runtime, since conda's needs a newer libstdc++ than the system's.
rocm() {
  export ROCM_PATH=$SHARED/rocm
  mkdir -p "$ROCM_PATH/lib"
  ln -s "$SDKS"/hip-headers/usr/{include,share} "$SDKS/hip-device-libs/lib/amdgcn" "$ROCM_PATH"
  clang -shared -fPIC "$SUPPORT/gpu-recorder.c" -o "$ROCM_PATH/lib/libamdhip64.so"
}

# gpu_object OUTPUT SOURCE FLAG...
gpu_object() { gantry c++ -Wno-unknown-cuda-version -fPIC "${@:3}" -c "$2" -o "$1"; }

shared_fixtures() {
  mkdir "$SHARED"
  light_headers
  rocm
  (
    cd "$SHARED" || exit
    gpu_source a >kernels.cu
    gpu_source b >kernels.hip
    gpu_source c >c.cu
    echo 'void a(); int main(int n, char **) { if (n > 1) a(); }' >main.cpp
    printf '%s\n' interface 'subroutine a() bind(c, name="_Z1av")' end 'end interface' 'call a' end >main.f90
    printf '%s\n' 'int main(void) {' '#pragma omp target' ';' '}' >main.c
    echo '__global__ void k() {}' | cat - <(echo 'int main() { k<<<1, 1>>>(); }') >app.cu
    clang++ -c main.cpp
    gpu_object a.o kernels.cu --offload-arch=sm_80,sm_90
    gpu_object b.o kernels.hip --offload-arch=gfx90a,gfx942
    clang -shared a.o b.o -o libk.so
    gantry extract -o images a.o b.o >/dev/null
  )
}

# take FILE[:NAME]...: copies shared fixtures, each under its own name or another.
take() {
  local file
  for file; do cp "$SHARED"/${file%:*} "${file#*:}"; done
}

for_README() {
  unset CPATH # The examples need the real headers.
  export HOME=$PWD/home
  export PATH=$HOME/.local/bin:$PATH
  mkdir -p target/release dist
  ln -s "$PREFIX/bin/gantry" target/release
  ln -s "$ROOT/examples" .
  take kernels.cu main.cpp main.f90 main.c libk.so:libkernels.so
  python3 -m zipfile -c dist/k-1-py3-none-any.whl libkernels.so
}

for_build_systems() {
  take main.c kernels.cu
  cat >Makefile <<'EOF'
all:
	$(if $(NVCC),$(NVCC) -arch=sm_80 -c kernels.cu,$(CC) -fopenmp --offload-arch=cpu main.c)
EOF
  echo "project('p', 'c')" >meson.build
  echo 'cmake_minimum_required(VERSION 3.25)
project(p CUDA)' >CMakeLists.txt
  # CMake wants NVIDIA's layout.
  mkdir -p toolkit/bin
  ln -s "$CUDA_PATH"/bin/* toolkit/bin
  ln -s "$CUDA_PATH"/{include,lib64,nvvm} toolkit
  export CUDAToolkit_ROOT=$PWD/toolkit
}

for_bundle() {
  take kernels.hip 'images/*.gfx90a.*:gfx90a.hsaco'
  clang --offload-arch=gfx90a --no-offload-new-driver -fgpu-rdc -c kernels.hip
}

for_cache() {
  mkdir old new
  touch old/a.h
  { echo '#include <a.h>' && gpu_source a; } >k.cu
  gantry c++ --offload-arch=sm_80 -Inew -Iold -c k.cu
  touch new/a.h
}

for_check() {
  take kernels.cu c.cu
  gpu_object a.o kernels.cu --offload-arch=sm_80,sm_90a --no-cuda-include-ptx=all
  gpu_object c.o c.cu --offload-arch=sm_80
  ar rcs lib.a a.o c.o
}

for_commands() {
  take main.c:heat.c
  echo 'int solve(void) { return 0; }' >solver.c
  gantry cc -fopenmp --offload-arch=cpu heat.c -o app
}

for_compiling() { take app.cu:saxpy.cu main.c main.o kernels.cu kernels.hip kernels.cu:k.cu; }

for_convert() {
  take main.o libk.so 'images/a.*.sm_80.cubin:k.sm_80.cubin' 'images/a.*.sm_90.cubin:k.sm_90.cubin' \
    'images/a.*.sm_90.ptx:k.ptx' kernels.cu
  clang++ --offload-arch=sm_80 --no-offload-new-driver -fgpu-rdc -c kernels.cu
  ar rcs libkernels.a kernels.o
  export LIBRARY_PATH=$CUDA_PATH/lib64
}

for_cpu_device() {
  cp "$ROOT/examples/saxpy.cu" .
  take main.cpp kernels.cu
  gpu_source a | with_hip_header >kernels.hip
  cat >Makefile <<'EOF'
all:
	$(NVCC) -arch=sm_80 -c kernels.cu
	$(HIPCC) --offload-arch=gfx90a -c kernels.hip
EOF
  echo 'cmake_minimum_required(VERSION 3.25)
project(p CUDA)' >CMakeLists.txt
}

for_gpus() {
  take app.cu main.c:app.c
  # Debian has OpenMP's device runtime only for this release.
  export GANTRY_CLANG=$LLVM19/clang LIBRARY_PATH=$OMP19
}

for_hosts() {
  take main.cpp kernels.cu:kernels.hip
  cross_objects arm aarch64-linux-gnu
  cross_objects mingw x86_64-w64-mingw32
  cross_objects msvc x86_64-pc-windows-msvc
  clang --target=aarch64-linux-gnu -shared -fPIC "$SUPPORT/gpu-recorder.c" -o arm/libamdhip64.so
  # There is no C++ library for these targets, and nothing here needs one.
  echo '!<arch>' | tee {arm,mingw}/libstdc++.a >/dev/null
  # shellcheck source=../windows/common.bash
  CC=clang . "$ROOT/tests/cases/windows/common.bash"
  windows_libraries
  cp lib/amdhip64.lib mingw
  llvm-ar rcs mingw/libkernels.a mingw/kernels.o
  llvm-lib msvc/kernels.o /out:kernels.lib
  cp msvc/main.o main.obj
}

# cross_objects DIR TRIPLE
cross_objects() {
  mkdir "$1"
  clang --target="$2" -c main.cpp -o "$1/main.o"
  gantry cc --target="$2" -nogpulib --offload-arch=gfx90a -fgpu-rdc -c kernels.hip -o "$1/kernels.o"
}

for_inspect() {
  ln -s "$SDKS"/rocrand/usr/lib/*/librocrand.so.1.1 .
  take libk.so libk.so:libcurand.so.10
  gpu_source edited >old.hip
  { gpu_source edited '*p * *p / p[1]' && gpu_source fresh; } >new.hip
  gpu_object old.o old.hip --offload-arch=gfx906,gfx908
  gpu_object new.o new.hip --offload-arch=gfx906
}

for_installing() {
  take main.c:pi.c app.cu:saxpy.cu kernels.cu:module.cu main.f90
  gantry c++ --offload-arch=cpu -c module.cu
  ar rcs libkernels.a module.o
}

for_moving() {
  take kernels.cu kernels.hip main.cpp main.c:heat.c
  cat >Makefile <<'EOF'
app:
	$(CC) -arch=sm_80 main.cpp kernels.cu -o app
EOF
}

for_pack() {
  take 'images/a.*.sm_90.cubin:k.cubin' kernels.cu kernels.hip
  gpu_object k.o kernels.cu --offload-arch=sm_90 -fgpu-rdc
  gpu_object k.bc kernels.hip --offload-arch=gfx942 -fgpu-rdc --offload-device-only
  gpu_object hip.o kernels.hip --offload-arch=gfx942 -fgpu-rdc
  ar rcs libk.a hip.o
}

for_prune() {
  { echo '__device__ char table[200000] = {1};' && gpu_source a; } >a.cu
  gpu_object a.o a.cu --offload-arch=sm_80,sm_90 --no-cuda-include-ptx=all
  gpu_object c.o "$SHARED/c.cu" --offload-arch=sm_80,sm_90 --no-cuda-include-ptx=all
  clang -shared a.o c.o -Wl,-z,max-page-size=0x20000 -o libcurand.so.10
}

for_runtime() {
  take main.c:saxpy.c
  clang $OMP $RPATH saxpy.c -o stock-app
}

for_spirv() {
  take kernels.hip:b.hip main.c:a.c
  { echo "#include \"$SUPPORT/gpu.h\"" && gpu_source a && echo 'int main() {}'; } >a.hip
  echo 'int b(void) { return 0; }' >b.c
  mkdir -p chipStar/lib/hip-device-lib
  clang --target=spirv64 -emit-llvm -c -x c /dev/null -o chipStar/lib/hip-device-lib/hipspv-spirv64.bc
}

for_testing() {
  export CXX='gantry c++' CUDA
  export -f calling_main cuda_unit gpu_source cuda_has has_kernels cuda_kernels fail
}
