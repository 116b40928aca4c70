#pragma once

#include <filesystem>
#include <string>
#include <vector>

#include "offramp/train_exits.h"

namespace offramp {

struct Example {
  std::filesystem::path file;
  int64_t class_id = -1;
};

/// A folder of pictures, split 65 : 15 : 20 within each class, and shuffled.
struct PictureSet {
  std::vector<std::string> classes;  ///< Empty without labels.
  std::vector<Example> training, validation, held_out;

  /// Unreadable files are reported and left out.
  static PictureSet read(const std::filesystem::path& folder, const TrainExitsOptions& options);
};

}  // namespace offramp
