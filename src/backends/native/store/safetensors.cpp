#include "backends/native/store/safetensors.h"

#include <ATen/ops/empty.h>
#include <ATen/ops/from_blob.h>

#include <algorithm>
#include <bit>
#include <cstring>

#include "base/files.h"
#include "base/json.h"

namespace offramp {
namespace {

static_assert(std::endian::native == std::endian::little, "safetensors files are little-endian");

constexpr std::pair<std::string_view, at::ScalarType> kTypes[] = {
    {"F64", at::kDouble}, {"F32", at::kFloat}, {"F16", at::kHalf},  {"BF16", at::kBFloat16},
    {"I64", at::kLong},   {"I32", at::kInt},   {"I16", at::kShort}, {"I8", at::kChar},
    {"U8", at::kByte},    {"BOOL", at::kBool}};
constexpr std::string_view kMetadata = "__metadata__";

at::Tensor view_tensor(const Json& entry, const MappedFile& file, std::span<uint8_t> data,
                       const std::string& where) {
  const std::string type_name = entry.at("dtype");
  const auto* type = std::find_if(std::begin(kTypes), std::end(kTypes),
                                  [&](const auto& known) { return known.first == type_name; });
  if (type == std::end(kTypes)) throw ModelError(where, " has the unsupported type ", type_name);
  const std::vector<int64_t> shape = entry.at("shape");
  const auto [begin, end] = entry.at("data_offsets").get<std::pair<uint64_t, uint64_t>>();
  const size_t element = at::elementSize(type->second);
  uint64_t bytes = element;
  for (const int64_t length : shape) {
    if (length < 0 || length > INT32_MAX || __builtin_mul_overflow(bytes, length, &bytes)) {
      throw ModelError(where, " has an impossible shape");
    }
  }
  if (begin > end || end - begin != bytes) throw ModelError(where, " has a size that does not fit its shape");
  if (end > data.size()) throw ModelError(where, " lies past the end: the file is cut off");
  if (bytes == 0) return at::empty({0}, type->second);
  uint8_t* const start = data.data() + begin;
  if (reinterpret_cast<uintptr_t>(start) % element != 0) {  // Early writers did not align.
    at::Tensor copy = at::empty(shape, type->second);
    std::memcpy(copy.mutable_data_ptr(), start, bytes);
    return copy;
  }
  return at::from_blob(start, shape, [file](void*) {}, type->second);
}

}  // namespace

TensorFile read_safetensors(const std::filesystem::path& path) {
  const MappedFile file(path);
  const std::string_view text = file.text();
  uint64_t header_size = 0;
  constexpr size_t kPrefix = sizeof header_size;
  if (text.starts_with("version https://git-lfs")) {
    throw ModelError(path.string(), " is a Git LFS pointer, not the weights; run `git lfs pull`");
  }
  if (text.size() <= kPrefix || text[kPrefix] != '{')
    throw ModelError(path.string(), " is neither a safetensors file nor a PyTorch checkpoint");
  std::memcpy(&header_size, text.data(), kPrefix);
  if (header_size > text.size() - kPrefix) throw ModelError(path.string(), " is cut off inside its header");
  const Json header = parse_json(text.substr(kPrefix, header_size), path.string());

  return reading_fields_of(path.string(), [&] {
    TensorFile contents;
    const std::span<uint8_t> data = file.bytes().subspan(kPrefix + header_size);
    size_t used = 0;
    for (const auto& item : header.items()) {
      if (item.key() == kMetadata) {
        if (!item.value().is_null()) item.value().get_to(contents.metadata);
        continue;
      }
      const std::string where = concat(path.string(), ": the tensor ", item.key());
      used += (contents.tensors[item.key()] = view_tensor(item.value(), file, data, where)).nbytes();
      // Each may be copied, so tensors that share their bytes could fill any memory.
      if (used > data.size()) throw ModelError(where, " overlaps another");
    }
    return contents;
  });
}

void write_safetensors(const std::filesystem::path& path, const TensorFile& file) {
  // The widest types go first, which leaves every tensor aligned without gaps.
  std::vector<std::pair<std::string, at::Tensor>> tensors(file.tensors.begin(), file.tensors.end());
  std::stable_sort(tensors.begin(), tensors.end(),
                   [](const auto& a, const auto& b) { return a.second.itemsize() > b.second.itemsize(); });
  Json header = {{kMetadata, file.metadata}};
  size_t offset = 0;
  for (const auto& item : tensors) {
    const at::Tensor& tensor = item.second;
    const auto* type = std::find_if(std::begin(kTypes), std::end(kTypes),
                                    [&](const auto& known) { return known.second == tensor.scalar_type(); });
    if (type == std::end(kTypes)) throw WriteError("cannot store a tensor of type ", tensor.scalar_type());
    header[item.first] = {{"dtype", type->first},
                          {"shape", tensor.sizes().vec()},
                          {"data_offsets", {offset, offset + tensor.nbytes()}}};
    offset += tensor.nbytes();
  }
  std::string text = dump_json(header);
  text.resize((text.size() + 63) / 64 * 64 + 56, ' ');
  const uint64_t header_size = text.size();

  AtomicFile out(path);
  out.write({reinterpret_cast<const char*>(&header_size), sizeof header_size});
  out.write(text);
  for (const auto& item : tensors) {
    const at::Tensor dense = item.second.detach().contiguous();
    if (dense.numel() > 0) out.write({static_cast<const char*>(dense.const_data_ptr()), dense.nbytes()});
  }
  out.commit();
}

}  // namespace offramp
