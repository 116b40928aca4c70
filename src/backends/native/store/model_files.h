#pragma once

#include <filesystem>
#include <optional>
#include <string>

#include "backends/native/store/calibration.h"
#include "backends/native/store/exits_file.h"
#include "offramp/progress.h"

namespace offramp {

/// Where a model's weights and trained exits are.
struct ModelFiles {
  static constexpr const char* kWeightsName = kWeightsFile;

  std::filesystem::path weights;  ///< Its configuration lies beside it.
  std::string base;               ///< The downloadable model that `weights` belongs to, if any.
  std::optional<ExitsFile> exits;
  std::optional<Calibration> calibration{};

  /// Resolves a catalogue name, a folder or a weight file, downloading if need be.
  static ModelFiles locate(const std::string& name, const Progress& progress);

  /// Makes `folder` a model that has these weights and `trained`.
  void save_with(ExitsFile trained, const std::filesystem::path& folder) const;
  /// Copies a user's weights to `folder`, so that it can move to another machine.
  void save_weights(const std::filesystem::path& folder) const;

  /// Throws unless `save_with` could write to `folder` without replacing another model.
  void prepare_to_save(const std::filesystem::path& folder) const;
};

}  // namespace offramp
