#pragma once

#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "offramp/box.h"
#include "offramp/frame.h"
#include "offramp/model.h"
#include "offramp/temporal_exit_controller.h"

namespace offramp {

enum class GateMode { automatic, teem, off };

/// From "auto", "teem" or "off".
GateMode parse_gate_mode(const std::string& name);

struct DetectOptions {
  int size = kDefaultDetectorSize;  ///< The short side of the detector's input.
  GateMode gate = GateMode::automatic;
  float min_score = 0.7F;
  std::vector<std::string> classes{};  ///< Empty for all.
  double max_age = TemporalExitController::kMaxAge;
  double entropy_threshold = TemporalExitController::kEntropyThreshold;
  int threads = 0;  ///< 0 means LibTorch's current count.
};

struct FrameResult {
  int64_t frame = 0;
  double time = 0;
  std::string exit = kFullExit;       ///< "full" when the whole detector ran; otherwise the exit taken.
  std::vector<Detection> detections;  ///< In the frame's pixels, best first.
  Size size;
  std::string file{};  ///< For a frame of a folder, its file's name.
};

struct DetectStats {
  int64_t frames = 0;
  std::map<std::string, int64_t> exits;  ///< Frames that ended at each.
  double seconds = 0;                    ///< In the detector and its gate.
  double detector_seconds = 0;           ///< Of that, in whole runs, not counting their exits.

  int64_t detector_runs() const;
  /// What detecting every frame would have taken, at the mean time of the whole runs.
  double ungated_seconds() const;
};

/// Detects objects in one stream of frames, reusing the last detections while nothing changes.
/// One thread at a time may use it; give each stream its own, and let them share the model.
class VideoDetector {
 public:
  explicit VideoDetector(EarlyExitModel model, const DetectOptions& options = {});
  explicit VideoDetector(const std::string& model = kDefaultDetector, const DetectOptions& options = {});
  VideoDetector(VideoDetector&&) noexcept;
  VideoDetector& operator=(VideoDetector&&) noexcept;
  ~VideoDetector();

  /// The next frame of the stream. Without a time, it follows the last one at `kDefaultFps`.
  FrameResult operator()(const FrameView& frame, std::optional<double> time = {});
  /// The same, keeping the frame's own number and time.
  FrameResult operator()(const Frame& frame);

  /// Starts a new stream and gives each of its results to `receive`, which may throw to cancel.
  void run(FrameSource& source, const std::function<void(const FrameResult&)>& receive);

  /// Starts a new stream. The statistics go on.
  void reset();

  const DetectStats& stats() const;
  const EarlyExitModel& model() const;
  const DetectOptions& options() const;

 private:
  class Stream;
  std::unique_ptr<Stream> stream_;
};

}  // namespace offramp
