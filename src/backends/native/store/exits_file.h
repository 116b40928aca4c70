#pragma once

#include <filesystem>
#include <string>

#include "backends/native/store/safetensors.h"
#include "base/json.h"
#include "hub/catalogue.h"

namespace offramp {

/// What training adds to a model. One safetensors file holds both the tensors and their JSON
/// description, so that replacing it is atomic.
struct ExitsFile {
  static constexpr const char* kName = kExitsFile;

  /// `base` names the downloadable model that supplies the weights, unless they lie beside this file.
  /// `exits` lists objects with a `name`, which prefixes their tensors, a `kind`, a `stage` and a
  /// `fingerprint`.
  Json description;
  TensorMap tensors;
  std::string origin{};

  static ExitsFile read(const std::filesystem::path& folder, const char* file_name = kName);
  /// Stores the tensors in half precision.
  void write(const std::filesystem::path& folder, const char* file_name = kName) const;
};

}  // namespace offramp
