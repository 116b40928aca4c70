#pragma once

#include <filesystem>

#include "offramp/video_detector.h"

namespace offramp {

struct GateOptions {
  float min_score = 0;                 ///< Fainter boxes are not reported, but may keep a track alive.
  std::vector<std::string> classes{};  ///< By label, in any case, or by number; empty for all.
  Picture mask{};                      ///< White where objects count. It is stretched over the frame.
  double agreement = kDefaultGateAgreement;
  double max_age = TemporalExitController::kMaxAge;
  double entropy_threshold = TemporalExitController::kEntropyThreshold;
  std::filesystem::path trained{};  ///< A folder from `train_gate`; empty for the exit that Offramp ships.
  ClassScores class_min_scores{};   ///< For the classes whose minimum is not `min_score`.
  std::vector<std::string> class_names{};  ///< By class id, for a detector that gives only numbers.
  double lookahead = kDefaultLookahead;    ///< As in `DetectOptions`.
};

/// Runs your own detector only on the frames that need it, and tracks its boxes through the others.
/// It works on the calling thread alone.
class Gate : public VideoDetector {
 public:
  explicit Gate(Detector detector, const GateOptions& options = {});
};

}  // namespace offramp
