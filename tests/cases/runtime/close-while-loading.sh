# A library may be closed after a device has copied its image, and before that copy has started.
. "${0%/*}/common.bash"

cat >plugin.c <<'EOT'
int base = 100;
#pragma omp declare target to(base)
int plus(int x) { return base + x; }
#pragma omp declare target to(plus) indirect
EOT
cat >main.cpp <<'EOT'
#include <dlfcn.h>
#include "check.h"
// The program's image starts first, and its constructor stands for another thread.
#pragma omp begin declare target
static struct Closer {
  int has_closed = 0;
  Closer() {
    if (void *plugin = dlopen("./plugin.so", RTLD_NOW | RTLD_NOLOAD)) has_closed = !dlclose(plugin) && !dlclose(plugin);
  }
} closer;
#pragma omp end declare target
int main() {
  int has_closed = 0;
  CHECK(dlopen("./plugin.so", RTLD_NOW));
#pragma omp target map(has_closed)
  has_closed = closer.has_closed;
  CHECK(has_closed && !dlopen("./plugin.so", RTLD_NOW | RTLD_NOLOAD));
  return failures;
}
EOT
$CC $CPU -fPIC -shared plugin.c -o plugin.so
$CXX $CPU main.cpp -o app
./app
