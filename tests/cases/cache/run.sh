# `gantry run` of one unchanged file starts no tool, and any change that could matter is noticed.

mkdir -p early/sub late/sub tools work/config late/more && cd work || exit
cat >main.c <<'EOF'
#include <stdio.h>
#include <sub/value.h>
int from_library(void);
#if __has_include ( <more/optional.h> )
#define OPTIONAL 4
#elif __has_include("new/optional.h")
#define OPTIONAL 3
#elif __has_include("config/optional.h")
#define OPTIONAL 2
#elif __has_include("optional.h")
#define OPTIONAL 1
#else
#define OPTIONAL 0
#endif
int main(void) {
  int value;
#pragma omp target map(from: value)
  value = VALUE;
  printf("%d %d %d %d\n", value, OPTIONAL, from_library(), FLAG);
}
EOF
library() { echo "int from_library(void) { return $2; }" | clang -xc -c - -o ../l.o && ar rcs "$1" ../l.o; }
library ../late/libl.a 1
echo '#define VALUE 1' >../late/sub/value.h
printf '#!/bin/sh\necho >>%q\nexec %q "$@"\n' "$PWD/../links" "$(command -v ld)" >../tools/ld
chmod +x ../tools/ld

# gives OUTPUT [OPTION]: it prints that at once, and then with no link.
gives() {
  local command=(gantry run -B../tools -I../early -I../late -L../early -L../late -DFLAG=0 "${@:2}" main.c -ll)
  # A file that has only just been written might be written again within the clock's tick.
  sleep 0.05
  expect_output "$1" "${command[@]}"
  : >../links
  GANTRY_SEED=$RANDOM OMP_NUM_THREADS=1 expect_output "$1" "${command[@]}"
  [ ! -s ../links ] || fail "built again for $1"
}
gantry run -B../tools -I../late -L../late -DFLAG=0 main.c -ll >/dev/null
[ -s ../links ] || fail "the linker is not watched"

gives '1 0 1 0'
echo '#define VALUE 2' >../late/sub/value.h
gives '2 0 1 0'
echo '#define VALUE 3' >../early/sub/value.h
gives '3 0 1 0'
touch optional.h
gives '3 1 1 0'
touch config/optional.h
gives '3 2 1 0'
mkdir new && gives '3 2 1 0' && touch new/optional.h
gives '3 3 1 0'
touch ../late/more/optional.h
gives '3 4 1 0'
rm -r new config ../late/more
gives '3 1 1 0'
library ../new.a 2 && cat ../new.a >../late/libl.a
gives '3 1 2 0'
library ../early/libl.a 3
gives '3 1 3 0'
gives '3 1 3 1' -w -D FLAG=1 -I ../tools -fno-builtin -msse2
CCC_OVERRIDE_OPTIONS='#+-UFLAG +-DFLAG=2' gives '3 1 3 2'

# What depends on the time, or on a file that nothing names, is built each time.
main='int main(void) { return 0; }'
echo 'int main(void) { return __TIME__[0] == 0; }' >clock.c
printf '#define NAME "x.h"\n#if __has_include(NAME)\n#endif\n%s' "$main" >named.c
printf '#define HAS(x) __has_include(x)\n%s' "$main" >wrapped.c
for source in clock.c named.c wrapped.c; do
  for _ in 1 2; do
    sleep 0.05 && : >../links
    gantry run -B../tools $source
    [ -s ../links ] || fail "$source was kept"
  done
done

# Files that come and go where the user works, or above that, do not matter.
mkdir -p 1/2/3/4 && cd 1/2/3/4 || exit
ln -s ../../../../tools ../../../../links ..
echo '__global__ void k() { printf("%d", VALUE); } int main() { k<<<1, 1>>>(); return cudaDeviceSynchronize(); }' >k.cu
for value in 1 1 2; do
  for above in . ../../../..; do mktemp -p $above >/dev/null; done
  sleep 0.05 && : >../links
  expect_output $value gantry run -B../tools --offload-arch=cpu -DVALUE=$value k.cu
  [ -s ../links ] && echo built || echo kept
done >outcomes
expect_output 'built kept built' xargs <outcomes
expect_no_scratch
