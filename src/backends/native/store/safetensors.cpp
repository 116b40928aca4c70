#include "backends/native/store/safetensors.h"

#include <ATen/ops/empty.h>
#include <ATen/ops/from_blob.h>

#include <algorithm>
#include <cstring>

namespace offramp {
namespace {

using Type = std::pair<std::string_view, at::ScalarType>;

constexpr Type kTypes[] = {{"F64", at::kDouble},    {"F32", at::kFloat}, {"F16", at::kHalf},
                           {"BF16", at::kBFloat16}, {"I64", at::kLong},  {"I32", at::kInt},
                           {"I16", at::kShort},     {"I8", at::kChar},   {"U8", at::kByte},
                           {"BOOL", at::kBool}};

at::Tensor to_tensor(const StoredTensor& stored) {
  const at::ScalarType type = std::ranges::find(kTypes, stored.type, &Type::first)->second;
  if (stored.bytes.empty()) return at::empty({0}, type);
  if (reinterpret_cast<uintptr_t>(stored.bytes.data()) % at::elementSize(type) == 0)
    return at::from_blob(stored.bytes.data(), stored.shape, [owner = stored.owner](void*) {}, type);
  at::Tensor copy = at::empty(stored.shape, type);  // Early writers did not align.
  std::memcpy(copy.mutable_data_ptr(), stored.bytes.data(), stored.bytes.size());
  return copy;
}

}  // namespace

TensorMap to_tensors(const StoredTensors& stored) {
  TensorMap tensors;
  for (const auto& [name, tensor] : stored) tensors[name] = to_tensor(tensor);
  return tensors;
}

StoredTensors to_stored(const TensorMap& tensors) {
  StoredTensors stored;
  for (const auto& [name, tensor] : tensors) {
    const Type* const type = std::ranges::find(kTypes, tensor.scalar_type(), &Type::second);
    if (type == std::end(kTypes)) throw WriteError("cannot store a tensor of type ", tensor.scalar_type());
    const auto dense = std::make_shared<at::Tensor>(tensor.detach().contiguous());
    stored[name] = {std::string(type->first),
                    tensor.sizes().vec(),
                    {static_cast<uint8_t*>(dense->data_ptr()), dense->nbytes()},
                    dense};
  }
  return stored;
}

TensorFile read_safetensors(const std::filesystem::path& path) {
  StoredFile file = read_tensor_file(path);
  return {to_tensors(file.tensors), std::move(file.metadata)};
}

void write_safetensors(const std::filesystem::path& path, const TensorFile& file) {
  write_tensor_file(path, {to_stored(file.tensors), file.metadata});
}

}  // namespace offramp
