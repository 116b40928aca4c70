#pragma once

#include "gate/tiny_teem.h"
#include "offramp/scene.h"
#include "offramp/train_gate.h"

namespace offramp {

/// Those with which the detector runs in training.
inline DetectOptions detect_options(const TrainGateOptions& options) {
  return {.size = options.size,
          .min_score = options.min_score,
          .classes = options.classes,
          .threads = options.threads,
          .class_min_scores = options.class_min_scores};
}

/// Fits the first exit to the detector's own answers, and scores it on `held_out`.
/// With none held out, the last quarter of the one scene is.
/// Unless the user chose what to hold out, the exit returned has then been fitted to that too.
std::pair<std::shared_ptr<const TinyTeem>, std::vector<GateScore>> train_tiny_teem(
    const Model& model, const std::vector<Scene>& training, const std::vector<Scene>& held_out,
    const TrainGateOptions& options);

}  // namespace offramp
