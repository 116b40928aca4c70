#pragma once

#include "streams/live/detector_turns.h"
#include "streams/live/feed.h"

namespace offramp {

/// One source's frames through its stream, on a thread of its own.
class Camera {
 public:
  /// What it tells its owner, from its threads.
  struct Listener : Feed::Listener {
    /// May block until the result is taken.
    std::function<void(CameraResult, const Stopwatch& age, const std::stop_token&)> deliver;
    std::function<void(std::exception_ptr failure)> ended;
  };

  Camera(const std::string& source, std::string name, DetectionStream stream, DetectorTurns& turns,
         const CameraOptions& options, Listener listener);

  CameraStats stats() const;
  void note_lag(double seconds);
  /// Without waiting, so that many cameras can stop together.
  void stop();

 private:
  void work(const std::stop_token& stop);
  std::optional<FrameResult> answer(const Arrival& arrival, const std::stop_token& stop);

  DetectionStream stream_;
  DetectorTurns& turns_;
  Listener listener_;
  std::optional<Stopwatch> wanting_;  // Since the first frame that went without its run.
  mutable std::mutex mutex_;
  CameraStats stats_;
  Feed feed_;
  std::jthread worker_;
};

}  // namespace offramp
