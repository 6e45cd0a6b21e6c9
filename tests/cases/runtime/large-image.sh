# An image's data costs the heap nothing, on any number of devices.
. "${0%/*}/common.bash"

cat >main.c <<'EOT'
#include <omp.h>
#include "check.h"
enum { SIZE = 48 << 20 };
#pragma omp begin declare target
char table[SIZE] = "abc";
#pragma omp end declare target
int main(int argc, char **argv) {
  for (int device = 0; device < omp_get_num_devices(); device++) {
    int seen = 0;
#pragma omp target map(seen) device(device)
    seen = table[argc];
    CHECK(seen == 'b');
  }
  char line[200];
  long kilobytes = 0;
  for (FILE *status = fopen("/proc/self/status", "r"); fgets(line, sizeof line, status);) sscanf(line, "RssAnon: %ld", &kilobytes);
  CHECK(kilobytes > 0 && kilobytes < SIZE / 2 / 1024);
  return failures;
}
EOT
$CC $CPU main.c -o app
GANTRY_CPU_DEVICES=2 ./app
