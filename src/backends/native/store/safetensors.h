#pragma once

#include <ATen/core/Tensor.h>

#include <filesystem>
#include <map>
#include <string>

#include "base/tensor_file.h"

namespace offramp {

using TensorMap = std::map<std::string, at::Tensor>;

// Both share the memory where they can.
TensorMap to_tensors(const StoredTensors& stored);
StoredTensors to_stored(const TensorMap& tensors);

struct TensorFile {
  TensorMap tensors;
  std::map<std::string, std::string> metadata{};
};

/// The tensors share a private mapping of the file. Throws `ModelError` if it is damaged.
TensorFile read_safetensors(const std::filesystem::path& path);

/// Writes atomically.
void write_safetensors(const std::filesystem::path& path, const TensorFile& file);

}  // namespace offramp
