#include "call.h"

#include <cstdarg>
#include <fcntl.h>
#include <pthread.h>
#include <unistd.h>
#include <utility>

// A program may export this, to act at a chosen point of the runtime's work.
extern "C" [[gnu::weak]] void stand_in_before_call(const char *name);

namespace stand_in {

std::recursive_mutex lock;
thread_local bool is_in_callback;

namespace {

struct Call {
  std::string name, fields;
};
thread_local Call *current;

bool is_forked;

std::string text_of(const char *format, va_list arguments) {
  char *made;
  if (vasprintf(&made, format, arguments) < 0) abort();
  std::string result = made;
  free(made);
  return result;
}

// `cuMemAlloc_v2` and `hipGetDevicePropertiesR0600` go by their names in the source.
std::string plain_name(std::string name) { return name.substr(0, std::min(name.find("_v"), name.find("R0600"))); }

void inject_failure(const std::string &name) {
  static const auto parts = split(setting("STAND_IN_FAIL", ""), ':');
  static long calls;
  if (parts.empty() || plain_name(parts[0]) != name) return;
  long nth = parts.size() > 1 ? atol(parts[1].c_str()) : 0;
  if (++calls != nth && nth) return;
  note("injected");
  throw Refusal{parts.size() > 2 ? atoi(parts[2].c_str()) : UNKNOWN};
}

} // namespace

std::string text(const char *format, ...) {
  va_list arguments;
  va_start(arguments, format);
  std::string result = text_of(format, arguments);
  va_end(arguments);
  return result;
}

void misuse(const char *format, ...) {
  va_list arguments;
  va_start(arguments, format);
  std::string where = current ? current->name + ": " : "";
  dprintf(STDERR_FILENO, "stand-in: %s%s\n", where.c_str(), text_of(format, arguments).c_str());
  abort();
}

void note(const std::string &field) { current->fields += ' ' + field; }

void log_line(std::string line) {
  static const int log = open(setting("STAND_IN_LOG", ""), O_WRONLY | O_CREAT | O_APPEND | O_CLOEXEC, 0666);
  line += '\n';
  if (log >= 0 && write(log, line.data(), line.size()) < 0) misuse("cannot write the log");
}

int call(const char *name, const std::function<void()> &body) {
  // A child has none of the workers, and perhaps a lock that one of them held.
  [[maybe_unused]] static int once = pthread_atfork(nullptr, nullptr, [] { is_forked = true; });
  if (is_forked) return NOT_INITIALIZED;
  if (stand_in_before_call) stand_in_before_call(name);

  Call call{plain_name(name), ""};
  Call *outer = std::exchange(current, &call);
  if (is_in_callback) misuse("called from a callback");
  std::lock_guard guard(lock);
  int code = 0;
  try {
    inject_failure(call.name);
    body();
  } catch (Refusal refusal) {
    code = refusal.code;
    note(text("-> %d", code));
  }
  log_line(call.name + call.fields);
  current = outer;
  return code;
}

const char *setting(const char *name, const char *otherwise) { return getenv(name) ?: otherwise; }

std::vector<std::string> split(const std::string &list, char separator) {
  std::vector<std::string> items;
  for (size_t at = 0, end; at < list.size(); at = end + 1) {
    end = std::min(list.find(separator, at), list.size());
    items.push_back(list.substr(at, end - at));
  }
  return items;
}

void *new_handle() {
  // Not addresses that can be mapped, and not those of the other vendor's library.
  static uintptr_t last = vendor == Vendor::nvidia ? 0xc0daul << 48 : 0xa3d0ul << 48;
  return reinterpret_cast<void *>(last += 16);
}

} // namespace stand_in
