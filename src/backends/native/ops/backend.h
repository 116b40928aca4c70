#pragma once

#include <ATen/core/Tensor.h>

#include "backends/native/ops/packed_matrix.h"
#include "offramp/engine.h"

namespace offramp {

/// What a network's layers are prepared for.
struct Backend {
  Engine engine = Engine::tuned;
  Precision precision = Precision::f32;  ///< Never automatic.
  Device device = Device::cpu;
  // These two need only outlive the preparation.
  const LayerStatistics* statistics = nullptr;  ///< For int8.
  LayerObservers* observers = nullptr;  ///< If set, it gets one for each layer that int8 would change.

  bool uses_kernels() const { return engine == Engine::tuned && device == Device::cpu; }

  /// On the device, in the type that layers pass on there. It may be `tensor` itself.
  at::Tensor place(const at::Tensor& tensor) const;

  /// For the kernels' copy of a layer's weights. In an int8 model, a layer without statistics is int16.
  MatrixFormat format(const std::string& layer = "") const;
};

/// In f32 on the CPU, which waits for a GPU's work. It may be `tensor` itself.
inline at::Tensor to_host(const at::Tensor& tensor) { return tensor.cpu().to(at::kFloat); }

}  // namespace offramp
