#pragma once

#include <filesystem>
#include <map>
#include <optional>

#include "offramp/detection_stream.h"
#include "offramp/temporal_exit_controller.h"

namespace offramp {

enum class GateMode { automatic, teem, off };

/// From "auto", "teem" or "off".
GateMode parse_gate_mode(const std::string& name);

/// By a class's name or number.
using ClassScores = std::map<std::string, float>;

struct DetectOptions {
  int size = 0;  ///< The short side of the detector's input; 0 for the model's own.
  GateMode gate = GateMode::automatic;
  std::optional<float> min_score{};    ///< Without one, the model's usual.
  std::vector<std::string> classes{};  ///< By name, in any case, or by number; empty for all.
  double max_age = TemporalExitController::kMaxAge;
  double entropy_threshold = TemporalExitController::kEntropyThreshold;
  int threads = 0;                           ///< 0 for the model's usual count.
  Picture mask{};                            ///< White where objects count. It is stretched over the frame.
  double agreement = kDefaultGateAgreement;  ///< What the automatic gate aims at.
  ClassScores class_min_scores{};            ///< For the classes whose minimum is not `min_score`.
  /// The seconds of a recording that the automatic gate may read before it gives a frame's result.
  double lookahead = kDefaultLookahead;
};

/// Sets both kinds of minimum from words such as "0.5" and "person=0.3".
void parse_min_scores(const std::vector<std::string>& words, DetectOptions& options);

/// Detects objects in one stream of frames, running the model only on those that need it.
/// Give each stream its own, and let them share the model.
class VideoDetector : public DetectionStream {
 public:
  explicit VideoDetector(Model model, const DetectOptions& options = {});
  explicit VideoDetector(const std::string& model = kDefaultDetector, const DetectOptions& options = {});

  const Model& model() const { return model_; }
  const DetectOptions& options() const { return options_; }

 private:
  Model model_;
  DetectOptions options_;
};

}  // namespace offramp
