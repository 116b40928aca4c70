#pragma once

#include <filesystem>
#include <map>
#include <string>

#include "backends/native/ops/input_statistics.h"
#include "base/json.h"
#include "hub/catalogue.h"

namespace offramp {

/// What running a model on sample inputs showed about its narrower precisions.
struct Calibration {
  static constexpr const char* kName = kCalibrationFile;

  std::string base;         ///< As in `ExitsFile`.
  std::string fingerprint;  ///< Of the backbone.
  LayerStatistics layers;
  int64_t samples = 0;
  std::map<Precision, double> agreement;  ///< With f32.
  /// The model's `labels` and `preprocessing`, as in `ExitsFile`, whose own come first.
  Json settings = Json::object();

  static Calibration read(const std::filesystem::path& folder);
  void write(const std::filesystem::path& folder) const;
};

}  // namespace offramp
