#pragma once

#include <pybind11/pybind11.h>

#include <mutex>

namespace offramp::python {

/// One stream's state. Python threads that share it take turns, without holding the GIL.
template <class State>
class Exclusive {
 public:
  explicit Exclusive(State state) : state_(std::move(state)) {}

  template <class Work>
  auto with(const Work& work) {
    const pybind11::gil_scoped_release release;
    const std::lock_guard lock(mutex_);
    return work(state_);
  }

 private:
  std::recursive_mutex mutex_;  // A progress callback may read the statistics.
  State state_;
};

}  // namespace offramp::python
