#pragma once

#include <vector>

#include "ops/buffer.h"
#include "ops/kernels/gemm.h"
#include "ops/kernels/map.h"

namespace offramp {

/// A 3x3 convolution with stride 1 and padding 1, in a quarter of the multiplications.
class WinogradConv {
 public:
  static bool suits(int64_t inputs, int64_t outputs);

  /// `weights` is [outputs][3][3][inputs].
  WinogradConv(const float* weights, const float* bias, int64_t inputs, int64_t outputs);

  void run(const kernels::InputMap& in, const kernels::OutputMap& out, kernels::Clamp clamp,
           const float* residual) const;

 private:
  Buffer planes_;  // 36 packed matrices.
  std::vector<float> bias_;
};

}  // namespace offramp
