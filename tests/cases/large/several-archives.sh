# Much device code is extracted by several jobs. The image has it all, and errors name the user's files.

trap 'rm -f ./*.o app' EXIT
for name in a b c; do
  cat >$name.c <<EOF
#pragma omp begin declare target
char data_${name}[33 << 20] = "$name";
#pragma omp end declare target
int $name(void) {
  int got = 0;
#pragma omp target map(from: got)
  got = data_${name}[0] + MORE;
  return got;
}
EOF
  $CC $OMP -DMORE=0 -c $name.c
done
printf '%s\n' '#include <stdio.h>' 'int a(void), b(void), c(void);' \
  'int main(void) { printf("%c%c%c\n", a(), b(), c()); }' >main.c

$CC $OMP -v main.c a.o b.o c.o -o app 2>log
expect_output 2 grep -c 'extract device code' log
expect_output abc env OMP_TARGET_OFFLOAD=MANDATORY ./app

$CC $OMP -DMORE='({ int missing(void); missing(); })' -c c.c
expect_failure 'c\.o' $CC $OMP main.c a.o b.o c.o -o app
expect_no_match '-c\.o|\.a\(' failure.log
