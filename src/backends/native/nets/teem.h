#pragma once

#include "backends/native/nets/read_layers.h"

namespace offramp {

/// A temporal early-exit module (Sabet et al.), with `Z` the current features and `R` the reference's:
///
///     attention = sigmoid(conv(concat(Z - R, Z)))
///     logits    = linear(max_pool(relu(batch_norm(conv(attention * Z)))))
class Teem {
 public:
  Teem(const Weights& weights, int64_t channels, const Backend& backend);

  /// Users count the exits from 1, as the paper does.
  static std::string name(int stage) { return "teem" + std::to_string(stage + 1); }

  /// [N, 2]: unchanged, changed.
  at::Tensor operator()(const at::Tensor& current, const at::Tensor& reference) const;

  struct Explained {
    at::Tensor logits;
    /// [N, 1, H, W]: the class activation map, which is the margin for "changed" that each place alone would
    /// give.
    at::Tensor activation;
  };
  Explained explain(const at::Tensor& current, const at::Tensor& reference) const;

 private:
  /// [N, 1, H, W]
  at::Tensor attention(const at::Tensor& current, const at::Tensor& reference) const;
  /// [N, H * W, channels], before the pool.
  at::Tensor responses(const at::Tensor& current, const at::Tensor& reference) const;

  at::Tensor attention_weight_, attention_bias_;
  std::optional<Conv> current_taps_, reference_taps_;
  Conv conv_;
  Linear linear_;
};

}  // namespace offramp
