#pragma once

#include "backends/native/ops/layers.h"

namespace offramp {

/// MobileNetV2's block: a 1x1 expansion (which the first block lacks), a 3x3 depthwise convolution and a 1x1
/// projection, plus the input where the shapes allow. The tuned form keeps the wide maps between them in
/// cache.
class InvertedResidual {
 public:
  InvertedResidual(const std::optional<ConvSpec>& expand, const ConvSpec& depthwise, const ConvSpec& project,
                   const Backend& backend);

  at::Tensor operator()(const at::Tensor& maps) const;

  int64_t outputs() const { return outputs_; }

 private:
  void run_fused(const kernels::InputMap& in, const kernels::OutputMap& out, kernels::Range lines) const;
  void run_in_turn(const kernels::InputMap& in, const kernels::OutputMap& out) const;

  /// `line_at(y)` is line `y` of the expanded input.
  template <class LineAt>
  void filter_line(const kernels::InputMap& in, const LineAt& line_at, int64_t y, float* out) const;
  void run_expansion(const kernels::InputMap& in, kernels::Range lines, float* out) const;
  void run_projection(const float* filtered, const kernels::InputMap& in, const kernels::OutputMap& out,
                      kernels::Range lines) const;

  int64_t wide_, outputs_, stride_;
  bool residual_;
  kernels::Clamp clamp_;
  std::vector<Conv> plain_;
  std::optional<PackedMatrix> expand_, project_;
  at::Tensor depthwise_;  // By tap, and then the bias.
};

}  // namespace offramp
