#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "offramp/detection_stream.h"
#include "offramp/media.h"
#include "offramp/progress.h"

namespace offramp {

inline constexpr int kMaxCameras = 64;

struct CameraOptions {
  int threads = 0;           ///< With 1, all the work shares one core.
  int64_t max_frames = 0;    ///< Of each source; 0 for no end.
  double fps = kDefaultFps;  ///< Of a folder of frames.
  /// "PORT" or "HOST:PORT", at which to serve `metrics()` as /metrics.
  std::string metrics{};
  std::string token{};  ///< That its readers must send. Only loopback may go without.
  Warn warn = print_warning;
  Warn unreadable = print_warning;  ///< Hears of each source that is given up.
};

struct CameraStats {
  std::string source;
  DetectStats detection{};
  bool connected = false;
  int64_t dropped = 0;  ///< Frames that got no result.
  int64_t reconnections = 0;
  double lag = 0, worst_lag = 0;  ///< Of the last result, and of any.
};

struct CameraResult {
  std::string source;  ///< Without its password.
  Picture picture;
  FrameResult result;
};

/// Watches several sources at once, on threads of its own. They take turns at one detector, and the turn goes
/// to the stream whose boxes are most likely stale. A live source that drops is reconnected. A recording
/// among them loses no frame, and ends.
class Cameras {
 public:
  /// `new_stream` is called once for each source, such as to make a `VideoDetector` over a shared model.
  Cameras(const std::vector<std::string>& sources, const std::function<DetectionStream()>& new_stream,
          const CameraOptions& options = {});
  ~Cameras();
  Cameras(const Cameras&) = delete;
  Cameras& operator=(const Cameras&) = delete;

  /// The next result of any source, or nothing once all have ended. `progress` and the options' callbacks are
  /// called from here, on the caller's thread.
  std::optional<CameraResult> next(const Progress& progress = ignore_progress);

  // Any thread may call these.
  std::vector<CameraStats> stats() const;
  /// In Prometheus's text format.
  std::string metrics() const;

 private:
  class State;
  std::unique_ptr<State> state_;
};

}  // namespace offramp
