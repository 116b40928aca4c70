#pragma once

#include <filesystem>
#include <string>
#include <vector>

#include "backends/native/nets/classifier_exit.h"
#include "base/json.h"
#include "models/class_names.h"

namespace offramp {

/// What a checkpoint does not say about itself.
struct ModelConfig {
  Json settings = Json::object();  ///< All of `config.json`, for each architecture to read its own.
  std::string origin;
  std::vector<std::string> labels;  ///< Empty when the classes have no names.
  Normalisation normalisation;      ///< A detector's.
  std::optional<CentreCrop> crop;   ///< A classifier's.

  /// Reads `config.json`, `preprocessor_config.json` and `class_names.json`, where the folder has them.
  static ModelConfig read(const std::filesystem::path& folder);

  /// Refuses a timm configuration for a network that has the same tensors but other arithmetic.
  void check_architecture(const std::vector<std::string>& supported) const;
};

/// "timm" or "torchvision": that library's preprocessing for its ImageNet classifiers.
CentreCrop default_crop(const std::string& library);

/// To and from the fields of timm's `pretrained_cfg`.
CentreCrop read_crop(const Json& settings, const std::string& origin);
Json describe_crop(const CentreCrop& crop);

}  // namespace offramp
