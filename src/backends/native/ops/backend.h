#pragma once

#include <ATen/core/Tensor.h>

#include "backends/native/ops/packed_matrix.h"
#include "offramp/engine.h"
#include "offramp/error.h"

namespace offramp {

/// A model's weights or maps exceed 65,504.
class HalfOverflow : public ModelError {
 public:
  explicit HalfOverflow(const char* what)
      : ModelError("the model's ", what, " are too large for f16; use the precision f32 or bf16") {}
};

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

  /// `place`, or throws `HalfOverflow`. A folded norm can make weights far larger than the stored ones.
  at::Tensor place_weights(const at::Tensor& weights) const;

  /// For the kernels' copy of a layer's weights. In an int8 model, a layer without statistics is int16.
  MatrixFormat format(const std::string& layer = "") const;
};

/// In f32 on the CPU, which waits for a GPU's work. It may be `tensor` itself.
inline at::Tensor to_host(const at::Tensor& tensor) { return tensor.cpu().to(at::kFloat); }

/// `to_host` for a network's results. Throws `HalfOverflow` if they are in f16 and not finite.
at::Tensor results_to_host(const at::Tensor& results);

/// The same check, of results that have left f16.
void check_half_results(const at::Tensor& on_host);

}  // namespace offramp
