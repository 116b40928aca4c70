// Stands in for the training of the built-in networks in a build without LibTorch.
#include "models/backends.h"
#include "offramp/calibrate.h"
#include "offramp/train_exits.h"
#include "train/gate/model_folder.h"

namespace offramp {

std::unique_ptr<ModelFolder> built_in_folder(const Model& /*model*/, const std::filesystem::path& /*folder*/,
                                             const TrainGateOptions& /*options*/) {
  return nullptr;
}

ExitsReport train_exits(const EarlyExitModel& /*model*/, const std::filesystem::path& /*pictures*/,
                        const std::filesystem::path& /*folder*/, const TrainExitsOptions& /*options*/) {
  throw_needs_torch("training a classifier's exits");
}

CalibrationReport calibrate(const EarlyExitModel& /*model*/,
                            const std::vector<std::filesystem::path>& /*paths*/,
                            const std::filesystem::path& /*folder*/, const CalibrateOptions& /*options*/) {
  throw_needs_torch("calibration");
}

}  // namespace offramp
