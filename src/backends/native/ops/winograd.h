#pragma once

#include <vector>

#include "backends/native/ops/kernels/map.h"
#include "backends/native/ops/packed_matrix.h"

namespace offramp {

/// A 3x3 convolution with stride 1 and padding 1, in a quarter of the multiplications.
class WinogradConv {
 public:
  static bool suits(int64_t inputs, int64_t outputs);

  /// `weights` is [outputs][3][3][inputs]. The transforms magnify rounding errors, so any precision below
  /// f32 means int16.
  WinogradConv(const float* weights, const float* bias, int64_t inputs, int64_t outputs, Precision precision);

  void run(const kernels::InputMap& in, const kernels::OutputMap& out, kernels::Clamp clamp,
           const float* residual) const;

 private:
  std::vector<PackedMatrix> planes_;
  std::vector<float> bias_;
};

}  // namespace offramp
