#pragma once

#include "streams/classify_task.h"

namespace offramp {

/// Runs early exits here and the rest on a server, with requests overlapping the local work.
class Offload {
 public:
  /// Times the model, to know what finishing an input here would take.
  Offload(Model model, std::shared_ptr<RemoteTail> tail, int threads);

  /// Each input gets a plan when it starts, and is passed to `finish` once, in order.
  void run(int64_t count, const LoadPicture& load, const std::function<Plan()>& plan,
           const std::function<void(int64_t index, const ClassifyTask&)>& finish) const;

  /// What the wait for the last layer adds to AdaEE's overhead: 1 when it takes the whole deadline.
  double delay_overhead() const;

 private:
  class Window;

  Model model_;
  std::shared_ptr<RemoteTail> tail_;
  int threads_;
  double local_seconds_ = 0;  // For one input, on all threads.
};

}  // namespace offramp
