#pragma once

#include <condition_variable>
#include <functional>
#include <list>
#include <thread>

#include "base/stopwatch.h"

namespace offramp {

/// Runs the detector for many streams, one at a time, on a thread of its own.
class DetectorTurns {
 public:
  struct Claim {
    double staleness;   ///< The expected loss of agreement on a frame that goes without.
    Stopwatch wanting;  ///< Since the stream's first frame that wanted this run.

    /// It grows without bound, so that no stream starves.
    double urgency() const { return (staleness + 0.03) * (wanting.seconds() + 0.1); }
  };

  /// `prepare` runs first on that thread.
  explicit DetectorTurns(const std::function<void()>& prepare);

  /// Waits for `work` to have run, and throws what it threw. Until it starts, `give_up` is asked many times a
  /// second, and may withdraw the claim: then the result is false.
  bool take(const Claim& claim, const std::function<void()>& work, const std::function<bool()>& give_up);

 private:
  struct Ticket {
    Claim claim;
    const std::function<void()>& work;
    bool started = false, done = false;
    std::exception_ptr failure{};
  };

  void serve(const std::stop_token& stop);

  std::mutex mutex_;
  std::condition_variable_any changed_, finished_;
  std::list<Ticket*> waiting_;
  std::jthread thread_;
};

}  // namespace offramp
