#pragma once

#include <cstdint>
#include <filesystem>
#include <map>
#include <memory>
#include <span>
#include <string>
#include <vector>

#include "base/json.h"

// The safetensors format, as plain bytes.
namespace offramp {

struct StoredTensor {
  std::string type;  ///< As the format names it, such as "F16".
  std::vector<int64_t> shape;
  std::span<uint8_t> bytes;     ///< Perhaps not aligned.
  std::shared_ptr<void> owner;  ///< Of those.
};

using StoredTensors = std::map<std::string, StoredTensor>;

struct StoredFile {
  StoredTensors tensors;
  std::map<std::string, std::string> metadata{};
};

/// The tensors share a private mapping of the file. Throws `ModelError` if it is damaged.
StoredFile read_tensor_file(const std::filesystem::path& path);
/// Writes atomically.
void write_tensor_file(const std::filesystem::path& path, const StoredFile& file);

/// What training writes: tensors with a JSON description, a format version and a checksum of them all.
struct TrainedFile {
  Json description;
  StoredTensors tensors;

  /// Refuses a version later than `format_version`.
  static TrainedFile read(const std::filesystem::path& path, int format_version = 1);
  void write(const std::filesystem::path& path, int format_version = 1) const;
};

}  // namespace offramp
