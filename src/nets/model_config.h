#pragma once

#include <filesystem>
#include <string>
#include <vector>

#include "base/json.h"
#include "ops/preprocess.h"

namespace offramp {

/// What a checkpoint does not say about itself.
struct ModelConfig {
  Json settings = Json::object();  ///< All of `config.json`, for each architecture to read its own.
  std::string origin;
  std::vector<std::string> labels;  ///< Empty when the classes have no names.
  Normalisation normalisation;

  /// Reads `config.json` and `preprocessor_config.json`, where the folder has them.
  static ModelConfig read(const std::filesystem::path& folder);
};

}  // namespace offramp
