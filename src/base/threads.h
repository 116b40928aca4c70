#pragma once

namespace offramp {

/// Throws `InputError` unless `threads` is a usable count; 0 gives every core that the process may use.
int resolve_threads(int threads);

/// Sets the calling thread's OpenMP team size, and puts the caller's back afterwards.
class ThreadScope {
 public:
  explicit ThreadScope(int threads);
  ~ThreadScope();
  ThreadScope(const ThreadScope&) = delete;
  ThreadScope& operator=(const ThreadScope&) = delete;

 private:
  int previous_;
};

}  // namespace offramp
