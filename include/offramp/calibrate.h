#pragma once

#include <filesystem>
#include <map>
#include <vector>

#include "offramp/model.h"

namespace offramp {

struct CalibrateOptions {
  int samples =
      0;  ///< The most pictures or frames to use; 0 means 300 for a classifier and 24 for a detector.
  int size = kDefaultDetectorSize;  ///< The short side of a detector's input.
  int threads = 0;
  Progress progress = ignore_progress;
  Warn warn = print_warning;
};

struct CalibrationReport {
  int64_t samples = 0;
  std::map<Precision, double> agreement;  ///< With f32, on those samples.
};

/// Prepares a model for int8, and measures what each precision costs it. `paths` are pictures, videos or
/// folders of pictures. Writes a model folder, which keeps the model's exits.
CalibrationReport calibrate(const EarlyExitModel& model, const std::vector<std::filesystem::path>& paths,
                            const std::filesystem::path& folder, const CalibrateOptions& options = {});

}  // namespace offramp
