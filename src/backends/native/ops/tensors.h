#pragma once

#include <ATen/core/Tensor.h>

#include "backends/native/ops/kernels/map.h"
#include "offramp/engine.h"

// The bridge between LibTorch's tensors and the kernels' pointers.
namespace offramp {

/// An uninitialised contiguous tensor on pooled memory.
at::Tensor borrow_tensor(at::IntArrayRef sizes);

/// An uninitialised [images, channels, height, width] tensor on pooled memory, channels last.
at::Tensor borrow_maps(int64_t images, int64_t channels, int64_t height, int64_t width);

inline at::Tensor channels_last(const at::Tensor& maps) {
  return maps.contiguous(at::MemoryFormat::ChannelsLast);
}

/// `maps` must be channels last.
inline kernels::InputMap input_map(const at::Tensor& maps, int64_t image) {
  kernels::InputMap map{maps.const_data_ptr<float>(), maps.size(2), maps.size(3), maps.size(1)};
  map.data += image * map.size();
  return map;
}

inline kernels::OutputMap output_map(const at::Tensor& maps, int64_t image) {
  kernels::OutputMap map{maps.mutable_data_ptr<float>(), maps.size(2), maps.size(3), maps.size(1)};
  map.data += image * map.size();
  return map;
}

/// Throws `InputError` unless `maps` is a non-empty [N, channels, H, W] tensor, in f32 on the CPU or of any
/// floats on `device`.
void check_maps(const at::Tensor& maps, int64_t channels, const char* what, Device device = Device::cpu);

}  // namespace offramp
