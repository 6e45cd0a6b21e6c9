# A construct waits once for all its copies to a GPU, once for its kernel and once for its copies
# back, however many there are. Another thread never sees a mapping before its data.
# needs: cuda hip6-headers llvm19 omp19
. "${0%/*}/common.bash"

cat >main.cpp <<'EOT'
#include <pthread.h>
#include <string.h>
#include "check.h"
extern "C" void *llvm_omp_target_alloc_host(size_t, int);
static int waits;
extern "C" void stand_in_before_call(const char *call) { __atomic_add_fetch(&waits, !!strstr(call, "Synchronize"), __ATOMIC_RELAXED); }
#define WAITED(times) CHECK(__atomic_exchange_n(&waits, 0, __ATOMIC_RELAXED) == times || !round)

static int a[8], b[8], *pinned, *pointer;
#pragma omp declare target to(pointer)
static void *sum_elsewhere(void *) {
  long sum = 0;
#pragma omp target map(sum) map(present, alloc: a, b, pinned[0:8])
  sum = a[1] + b[1] + pinned[1];
  return (void *)sum;
}
int main() {
  // A driver reads and writes pinned memory only when the copy's turn comes.
  pinned = (int *)llvm_omp_target_alloc_host(sizeof a, 0), pointer = b;
  // The first round also loads the image and reads the kernels' environments.
  for (int round = 0; round < 2; round++) {
    int own[8] = {0, 1000}, sum = 0;
    memset(pinned, 0, sizeof a);
    a[1] = 1, b[1] = 10, pinned[1] = 100;
#pragma omp target teams distribute parallel for reduction(+: sum) map(a, b, pinned[0:8]) firstprivate(own)
    for (int i = 0; i < 8; i++) sum += a[i] + b[i] + pinned[i]++ + own[i];
    WAITED(3);
    CHECK(sum == 1111 && pinned[1] == 101);

#pragma omp target enter data map(to: a, pinned[0:8], pointer[0:8])
    WAITED(1);
    pinned[1] = 0;
    pthread_t thread;
    void *seen;
    pthread_create(&thread, 0, sum_elsewhere, 0), pthread_join(thread, &seen);
    WAITED(3);
    CHECK((long)seen == 112);

    pinned[1] = 200;
#pragma omp target update to(a[0:4:2], pinned[0:8]) from(b)
    WAITED(1);
    pinned[1] = 0;
#pragma omp target map(a) firstprivate(own)
    a[1] = own[1];
    WAITED(1);
#pragma omp target exit data map(from: a, pinned[0:8], pointer[0:8])
    WAITED(1);
    CHECK(a[1] == 1000 && pinned[1] == 200);
  }
  return failures;
}
EOT
openmp -fopenmp-version=51 main.cpp -Wl,--export-dynamic-symbol=stand_in_before_call -o app
twins app
for family in nvidia amd; do
  stand_ins $family
  ./app
done
