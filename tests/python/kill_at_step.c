// Preloaded, this counts each write, fsync and rename of a file below $KILL_FOLDER, and names it on standard
// error. At step $KILL_STEP the process gets SIGKILL: half way through a write, and before any other call.
#define _GNU_SOURCE
#include <fcntl.h>
#include <limits.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/syscall.h>
#include <unistd.h>

static int is_last_step(const char* call, const char* path) {
  static int steps = 0;
  const char* folder = getenv("KILL_FOLDER");
  if (strncmp(path, folder, strlen(folder)) != 0) return 0;
  fprintf(stderr, "step %s %s\n", call, path + strlen(folder) + 1);
  return steps++ == atoi(getenv("KILL_STEP"));
}

static int is_last_step_on(const char* call, int file) {
  char link[32], path[PATH_MAX] = {0};
  snprintf(link, sizeof link, "/proc/self/fd/%d", file);
  return readlink(link, path, sizeof path - 1) > 0 && is_last_step(call, path);
}

ssize_t write(int file, const void* bytes, size_t size) {
  if (!is_last_step_on("write", file)) return syscall(SYS_write, file, bytes, size);
  syscall(SYS_write, file, bytes, (size + 1) / 2);
  return raise(SIGKILL);
}

int fsync(int file) { return is_last_step_on("fsync", file) ? raise(SIGKILL) : syscall(SYS_fsync, file); }

int rename(const char* from, const char* to) {
  return is_last_step("rename", to) ? raise(SIGKILL) : renameat(AT_FDCWD, from, AT_FDCWD, to);
}
