# A configure script asks the compiler about itself with all of the build's flags.

for flags in '-fopenmp --offload-arch=cpu' "$OMP"; do
  for question in -v --version -dumpmachine -print-search-dirs; do
    $CC $flags $question >said 2>&1
    expect_no_match error said
  done
  expect_failure 'no input files' $CC $flags
  expect_output 1 grep -c error failure.log
done
