#pragma once

#include <ATen/core/Tensor.h>
#include <pybind11/pybind11.h>

struct DLManagedTensor;

namespace at {
// Declared here because ATen/DLConvertor.h includes all of ATen, which is slow to compile.
// NOLINTBEGIN(readability-identifier-naming)
TORCH_API DLManagedTensor* toDLPack(const Tensor& src);
TORCH_API Tensor fromDLPack(DLManagedTensor* src, std::function<void(void*)> deleter);
// NOLINTEND(readability-identifier-naming)
}  // namespace at

/// Tensors cross as DLPack capsules, without a copy. Torch's own caster would make every
/// `import offramp` wait seconds for `import torch`.
template <>
struct pybind11::detail::type_caster<at::Tensor> {
  PYBIND11_TYPE_CASTER(at::Tensor, const_name("torch.Tensor"));

  bool load(handle source, bool /*convert*/) {
    if (!hasattr(source, "__dlpack__")) return false;
    const object tensor =
        module_::import("torch").attr("as_tensor")(source).attr("detach")().attr("resolve_neg")();
    const auto exported = module_::import("torch.utils.dlpack").attr("to_dlpack")(tensor).cast<capsule>();
    value = at::fromDLPack(exported.get_pointer<DLManagedTensor>(), {});
    PyCapsule_SetName(exported.ptr(), "used_dltensor");
    return true;
  }

  static handle cast(const at::Tensor& tensor, return_value_policy /*policy*/, handle /*parent*/) {
    const object import_tensor = module_::import("torch").attr("from_dlpack");
    return import_tensor(capsule(at::toDLPack(tensor), "dltensor")).release();
  }
};
