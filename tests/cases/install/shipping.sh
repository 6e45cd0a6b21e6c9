# A program that is shipped with its libraries, as docs/installing.md tells, uses those and no others.

gantry install --prefix tree >/dev/null
mkdir -p app/lib
cp "$ROOT/examples/pi.c" .
sed -n '/^### With the libraries beside it/,/^Take/p' "$ROOT/docs/installing.md" |
  sed -n 's/PREFIX/tree/g; /^\(gantry\|cp\) /p' >recipe
PATH=$PWD/tree/bin:$PATH bash -eu recipe
rm -r tree
mv app elsewhere

expect_output 'pi is 3.141593 on the device' elsewhere/pi
ldd elsewhere/pi >needed
expect_output 3 grep -Ec "lib(gantry_rt|gantry_omp|omp)\.so.* => $PWD/elsewhere/lib/" needed
readelf -d elsewhere/pi >dynamic
# shellcheck disable=SC2016 # The loader expands it.
expect_match 'runpath: \[\$ORIGIN/lib\]' dynamic

# The runtime still finds libomp, and the source's names, where their paths are not UTF-8.
odd=$'a b\xff'
mv elsewhere "$odd"
cat >"$odd/teams.c" <<'EOT'
#include <omp.h>
#include <stdio.h>
int main(void) {
  int teams = 0, absent[4];
#pragma omp target teams num_teams(300) reduction(+: teams)
  teams++;
  printf("%d teams\n", teams);
#pragma omp target update to(present: absent[0:2])
}
EOT
$CC -g -fopenmp --offload-arch=cpu "$odd/teams.c" -o teams
LD_LIBRARY_PATH=$PWD/$odd/lib expect_failure "teams.c:8:1: target update: 'absent\[0:2\]'" ./teams
expect_match '^300 teams' failure.log
