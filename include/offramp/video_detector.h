#pragma once

#include "offramp/detection_stream.h"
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
  int threads = 0;                           ///< 0 means LibTorch's current count.
  Picture mask{};                            ///< White where objects count. It is stretched over the frame.
  double agreement = kDefaultGateAgreement;  ///< What the automatic gate aims at.
};

/// Detects objects in one stream of frames, running the model only on those that need it.
/// Give each stream its own, and let them share the model.
class VideoDetector : public DetectionStream {
 public:
  explicit VideoDetector(EarlyExitModel model, const DetectOptions& options = {});
  explicit VideoDetector(const std::string& model = kDefaultDetector, const DetectOptions& options = {});

  const EarlyExitModel& model() const { return model_; }
  const DetectOptions& options() const { return options_; }

 private:
  EarlyExitModel model_;
  DetectOptions options_;
};

}  // namespace offramp
