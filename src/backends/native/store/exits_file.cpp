#include "backends/native/store/exits_file.h"

#include "base/hash.h"

namespace offramp {
namespace {

constexpr const char* kDescription = "offramp";
constexpr const char* kChecksum = "xxh3";

std::string checksum(const TensorFile& file) {
  Hash hash;
  hash.add(file.metadata.at(kDescription));
  for (const auto& [name, tensor] : file.tensors)
    hash.add(name).add(tensor.const_data_ptr(), tensor.nbytes());
  return hash.hex();
}

}  // namespace

ExitsFile ExitsFile::read(const std::filesystem::path& folder, const char* file_name) {
  const std::string origin = (folder / file_name).string();
  TensorFile file = read_safetensors(origin);
  if (!file.metadata.contains(kDescription)) throw ModelError(origin, " was not written by Offramp");
  Json description = parse_json(file.metadata[kDescription], origin);
  reading_fields_of(origin, [&] { check_format_version(description, kFormatVersion, origin); });
  if (file.metadata[kChecksum] != checksum(file))
    throw ModelError(origin, " is damaged: its checksum is wrong");
  return {std::move(description), std::move(file.tensors), origin};
}

void ExitsFile::write(const std::filesystem::path& folder, const char* file_name) const {
  Json versioned = description;
  versioned["format_version"] = kFormatVersion;
  TensorFile file{.tensors = {}, .metadata = {{kDescription, dump_json(versioned)}}};
  for (const auto& [name, tensor] : tensors) {
    // Vectors are small, and batch-norm variances can leave the range of half precision.
    file.tensors[name] = tensor.detach().to(tensor.dim() > 1 ? at::kHalf : at::kFloat).contiguous();
  }
  file.metadata[kChecksum] = checksum(file);
  write_safetensors(folder / file_name, file);
}

}  // namespace offramp
