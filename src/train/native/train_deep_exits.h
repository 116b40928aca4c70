#pragma once

#include "backends/native/store/exits_file.h"
#include "offramp/scene.h"
#include "offramp/train_gate.h"

namespace offramp {

struct DeepExits {
  ExitsFile file{};
  std::vector<ExitScore> scores{};
  std::vector<std::filesystem::path> caches{};  ///< To remove once the file is stored.
};

/// Trains the paper's TEEM after each stage. With no scene held out, the last quarter of the one scene is.
DeepExits train_deep_exits(const EarlyExitModel& model, const std::vector<Scene>& scenes,
                           const std::vector<Scene>& held_out, const TrainGateOptions& options);

}  // namespace offramp
