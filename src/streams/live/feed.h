#pragma once

#include <condition_variable>
#include <deque>
#include <thread>

#include "base/stopwatch.h"
#include "offramp/cameras.h"

namespace offramp {

struct Arrival {
  Frame frame;
  Stopwatch age{};
  bool is_live = false;  ///< Otherwise it is of a recording, which can wait.
  double gap = 0;        ///< Seconds without a connection before it.
  bool is_last = false;  ///< As far as that is known beforehand.
};

/// Reads one source on a thread of its own, and reconnects. Of a live source it keeps only the recent frames.
class Feed {
 public:
  /// What it tells its owner, on that thread.
  struct Listener {
    std::function<void()> prepare;
    Warn warn;
    /// It has never connected. If `for_good`, it has stopped trying.
    std::function<void(const std::string& cause, bool for_good)> failed;
  };

  Feed(std::string source, const CameraOptions& options, Listener listener);

  /// Waits. Empty at the end, or when stopped.
  std::optional<Arrival> next(const std::stop_token& stop);
  bool has_newer() const;
  /// Sets `connected` and `reconnections`, and adds to `dropped`.
  void describe(CameraStats& stats) const;
  void stop() { reader_.request_stop(); }

 private:
  void read(const std::stop_token& stop);
  void keep_connected(const std::stop_token& stop);
  /// Returns whether the source has ended for good.
  bool read_connection(const std::stop_token& stop);
  /// False once enough frames have come.
  bool push(Arrival arrival, const std::stop_token& stop);

  std::string source_;
  CameraOptions options_;
  Listener listener_;
  Stopwatch since_start_;
  int64_t next_number_ = 0;
  double last_time_ = -1;
  bool is_recording_ = false, has_warned_ = false;

  mutable std::mutex mutex_;
  std::condition_variable_any changed_;
  std::deque<Arrival> queue_;
  bool ended_ = false, connected_ = false;
  int64_t connections_ = 0, dropped_ = 0;
  std::jthread reader_;
};

}  // namespace offramp
