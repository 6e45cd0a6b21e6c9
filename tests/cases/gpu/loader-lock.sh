# A driver may wait for the dynamic loader, while another thread holds the loader's lock and opens or
# closes a library. So a registration never waits for a driver's call, and a library can be closed
# during any call that loads an image or looks into one.
# needs: cuda hip6-headers llvm19 omp19
. "${0%/*}/common.bash"

cat >plugin.cpp <<'EOT'
#pragma omp begin declare target
int base = 100, other;
extern "C" int plus(int x) { return base + other + x; }
#pragma omp end declare target
#pragma omp declare target to(plus) indirect
extern "C" void touch() {
#pragma omp target
  base += 10;
}
EOT
cat >main.cpp <<'EOT'
#include <dlfcn.h>
#include <pthread.h>
#include <string.h>
#include <time.h>
#include "check.h"
#pragma omp begin declare target
int one() { return 1; }
#pragma omp end declare target
#pragma omp declare target to(one) indirect
extern "C" void __tgt_register_lib(void *);

static void *plugin;
static bool registers;
static int calls_until_close;

static void meanwhile(const char *call, void *(*work)(void *)) {
  pthread_t thread;
  timespec limit = {time(0) + 20};
  pthread_create(&thread, 0, work, 0);
  if (pthread_timedjoin_np(thread, 0, &limit)) fprintf(stderr, "a lock is held across %s\n", call), _Exit(1);
}
extern "C" void stand_in_before_call(const char *call) {
  if (registers) meanwhile(call, [](void *) { return __tgt_register_lib(calloc(4, 8)), (void *)0; });
  if (strstr(call, "Module") && !strstr(call, "Launch") && calls_until_close && !--calls_until_close)
    meanwhile(call, [](void *) { return dlclose(plugin), plugin = 0; });
}

static int apply(int (*call)(int)) {
  struct { int (*call)(int), x; } job = {call, 1};
#pragma omp target map(job)
  job.x = job.call ? job.call(job.x) : one();
  return job.x;
}
int main(int, char **argv) {
  plugin = dlopen("./plugin.so", RTLD_NOW);
  if (argv[1]) {
    calls_until_close = atoi(argv[1]);
    CHECK(apply(0) == 1);
    calls_until_close = 0;
    puts(plugin ? "open" : "closed");
    return failures;
  }
  registers = true;
  ((void (*)())dlsym(plugin, "touch"))();
  CHECK(apply((int (*)(int))dlsym(plugin, "plus")) == 111);
  dlclose(plugin);
  CHECK(apply(0) == 1);
  registers = false;
  return failures;
}
EOT
openmp -fopenmp-version=51 -fPIC -shared plugin.cpp -o plugin.so
openmp -fopenmp-version=51 main.cpp -Wl,--export-dynamic-symbol=stand_in_before_call -o app
twins app plugin.so
for family in nvidia amd; do
  stand_ins $family
  ./app
  for ((call = 1; ; call++)); do
    ./app $call >state
    [ "$(cat state)" = closed ] || break
  done
  ((call > 6)) || fail "only $call calls were tried"
done
