# A header among the inputs is precompiled, as by clang, and changes nothing for the others.

omp_unit one 1
printing_main one
gpu_source a >a.cu
echo 'int one(void);' >one.h
built() { [ -s one.h.pch ] || fail 'the header was not precompiled' && rm one.h.pch; }

for inputs in "$OMP main.c one.h one.c" 'one.h main.o one.o' 'main.c one.o one.h'; do
  $CC $inputs
  expect_output 1 ./a.out
  built
  rm a.out
  expect_failure 'cannot specify -o' $CC $inputs -o app
done

$CXX --offload-arch=cpu -c a.cu -o alone.o
$CXX --offload-arch=cpu -c a.cu -x c++-header one.h
built
expect_same alone.o a.o

$CC $OMP one.h -o named.pch
ls named.pch >/dev/null
