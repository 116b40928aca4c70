#include "base/tensor_file.h"

#include <algorithm>
#include <bit>
#include <cstring>

#include "base/files.h"
#include "base/hash.h"

namespace offramp {
namespace {

static_assert(std::endian::native == std::endian::little, "safetensors files are little-endian");

constexpr std::string_view kMetadata = "__metadata__";
constexpr const char* kDescription = "offramp";
constexpr const char* kChecksum = "xxh3";

/// 0 for a type that is not supported.
size_t element_size(const std::string& type) {
  static const std::map<std::string, size_t> sizes{{"F64", 8}, {"F32", 4}, {"F16", 2}, {"BF16", 2},
                                                   {"I64", 8}, {"I32", 4}, {"I16", 2}, {"I8", 1},
                                                   {"U8", 1},  {"BOOL", 1}};
  return sizes.contains(type) ? sizes.at(type) : 0;
}

StoredTensor find_tensor(const Json& entry, std::span<uint8_t> data, const std::string& where) {
  StoredTensor tensor{entry.at("dtype"), entry.at("shape"), {}, {}};
  uint64_t bytes = element_size(tensor.type);
  if (bytes == 0) throw ModelError(where, " has the unsupported type ", tensor.type);
  for (const int64_t length : tensor.shape) {
    if (length < 0 || length > INT32_MAX || __builtin_mul_overflow(bytes, length, &bytes))
      throw ModelError(where, " has an impossible shape");
  }
  const auto [begin, end] = entry.at("data_offsets").get<std::pair<uint64_t, uint64_t>>();
  if (begin > end || end - begin != bytes) throw ModelError(where, " has a size that does not fit its shape");
  if (end > data.size()) throw ModelError(where, " lies past the end: the file is cut off");
  tensor.bytes = data.subspan(begin, bytes);
  return tensor;
}

std::string checksum(const StoredFile& file) {
  Hash hash;
  hash.add(file.metadata.at(kDescription));
  for (const auto& [name, tensor] : file.tensors)
    hash.add(name).add(tensor.bytes.data(), tensor.bytes.size());
  return hash.hex();
}

}  // namespace

StoredFile read_tensor_file(const fs::path& path) {
  const auto file = std::make_shared<MappedFile>(path);
  const std::string_view text = file->text();
  uint64_t header_size = 0;
  constexpr size_t kPrefix = sizeof header_size;
  check_not_lfs_pointer(path, text);
  if (text.size() <= kPrefix || text[kPrefix] != '{')
    throw ModelError(path.string(), " is neither a safetensors file nor a PyTorch checkpoint");
  std::memcpy(&header_size, text.data(), kPrefix);
  if (header_size > text.size() - kPrefix) throw ModelError(path.string(), " is cut off inside its header");
  const Json header = parse_json(text.substr(kPrefix, header_size), path.string());

  return reading_fields_of(path.string(), [&] {
    StoredFile contents;
    const std::span<uint8_t> data = file->bytes().subspan(kPrefix + header_size);
    size_t used = 0;
    for (const auto& item : header.items()) {
      if (item.key() == kMetadata) {
        if (!item.value().is_null()) item.value().get_to(contents.metadata);
        continue;
      }
      const std::string where = concat(path.string(), ": the tensor ", item.key());
      StoredTensor& tensor = contents.tensors[item.key()] = find_tensor(item.value(), data, where);
      tensor.owner = file;
      used += tensor.bytes.size();
      // Each may be copied, so tensors that share their bytes could fill any memory.
      if (used > data.size()) throw ModelError(where, " overlaps another");
    }
    return contents;
  });
}

void write_tensor_file(const fs::path& path, const StoredFile& file) {
  // The widest types go first, which leaves every tensor aligned without gaps.
  std::vector<std::pair<std::string, StoredTensor>> tensors(file.tensors.begin(), file.tensors.end());
  std::ranges::stable_sort(tensors, std::greater(),
                           [](const auto& named) { return element_size(named.second.type); });
  Json header = {{kMetadata, file.metadata}};
  size_t offset = 0;
  for (const auto& [name, tensor] : tensors) {
    header[name] = {{"dtype", tensor.type},
                    {"shape", tensor.shape},
                    {"data_offsets", {offset, offset + tensor.bytes.size()}}};
    offset += tensor.bytes.size();
  }
  std::string text = dump_json(header);
  text.resize((text.size() + 63) / 64 * 64 + 56, ' ');
  const uint64_t header_size = text.size();

  AtomicFile out(path);
  out.write({reinterpret_cast<const char*>(&header_size), sizeof header_size});
  out.write(text);
  for (const auto& [name, tensor] : tensors)
    out.write({reinterpret_cast<const char*>(tensor.bytes.data()), tensor.bytes.size()});
  out.commit();
}

TrainedFile TrainedFile::read(const fs::path& path, int format_version) {
  const std::string origin = path.string();
  StoredFile file = read_tensor_file(path);
  if (!file.metadata.contains(kDescription)) throw ModelError(origin, " was not written by Offramp");
  Json description = parse_json(file.metadata[kDescription], origin);
  reading_fields_of(origin, [&] { check_format_version(description, format_version, origin); });
  if (file.metadata[kChecksum] != checksum(file))
    throw ModelError(origin, " is damaged: its checksum is wrong");
  return {std::move(description), std::move(file.tensors)};
}

void TrainedFile::write(const fs::path& path, int format_version) const {
  Json versioned = description;
  versioned["format_version"] = format_version;
  StoredFile file{tensors, {{kDescription, dump_json(versioned)}}};
  file.metadata[kChecksum] = checksum(file);
  write_tensor_file(path, file);
}

}  // namespace offramp
