#include "backends/native/ops/tensors.h"

#include <ATen/ops/from_blob.h>
#include <c10/util/accumulate.h>

#include "backends/native/ops/buffer.h"
#include "offramp/error.h"

namespace offramp {

at::Tensor borrow_tensor(at::IntArrayRef sizes) {
  const Buffer buffer = borrow_floats(c10::multiply_integers(sizes));
  return at::from_blob(buffer.get(), sizes, [buffer](void*) {}, at::kFloat);
}

at::Tensor borrow_maps(int64_t images, int64_t channels, int64_t height, int64_t width) {
  const Buffer buffer = borrow_floats(images * channels * height * width);
  return at::from_blob(
      buffer.get(), {images, channels, height, width},
      {height * width * channels, 1, width * channels, channels}, [buffer](void*) {}, at::kFloat);
}

void check_maps(const at::Tensor& maps, int64_t channels, const char* what, Device device) {
  if (!maps.defined()) throw InputError(what, " got an undefined tensor");
  const bool usable = maps.is_cpu() ? maps.scalar_type() == at::kFloat
                                    : device == Device::cuda && maps.is_cuda() && maps.is_floating_point();
  if (maps.dim() != 4 || maps.size(1) != channels || maps.numel() == 0 || !usable ||
      maps.layout() != at::kStrided) {
    throw InputError(what, " got ", maps.toString(), maps.sizes(), "; expected a float32 CPU tensor [N, ",
                     channels, ", H, W]");
  }
}

}  // namespace offramp
