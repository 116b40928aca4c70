#pragma once

#include <filesystem>

#include "offramp/detection_stream.h"
#include "offramp/temporal_exit_controller.h"

namespace offramp {

/// Gives a frame's boxes, in its pixels and in any order. A box with a negative `class_id` is classed by its
/// label.
using Detector = std::function<std::vector<Detection>(const FrameView& frame)>;

struct GateOptions {
  float min_score = 0;                 ///< Fainter boxes are not reported, but may keep a track alive.
  std::vector<std::string> classes{};  ///< By label, in any case, or by number; empty for all.
  Picture mask{};                      ///< White where objects count. It is stretched over the frame.
  double agreement = kDefaultGateAgreement;
  double max_age = TemporalExitController::kMaxAge;
  double entropy_threshold = TemporalExitController::kEntropyThreshold;
  std::filesystem::path trained{};  ///< A folder from `train_gate`; empty for the exit that Offramp ships.
};

/// Runs your own detector only on the frames that need it, and tracks its boxes through the others.
/// It works on the calling thread alone.
class Gate : public DetectionStream {
 public:
  explicit Gate(Detector detector, const GateOptions& options = {});
};

}  // namespace offramp
