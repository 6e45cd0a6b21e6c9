# No command replaces a source with its output, however that is spelt and whoever would write it.

mkdir sub
for source in a.c a.cpp a.cu a.hip a.h; do
  echo 'int main(void) { return 0; }' | tee $source >original
  ln -sf $source link
  for flags in '' -c -E '-S -fopenmp --offload-arch=cpu'; do
    for output in $source sub/../$source link; do
      expect_failure "$source is both a source and the output" $CC $flags $source -o $output
    done
  done
  cmp $source original
done
expect_failure 'both a source and the output' gantry nvcc -arch=cpu a.cu -o a.cu
expect_failure 'both a source and the output' gantry hipcc a.hip -o a.hip
$CC -xc -c /dev/null -o /dev/null
