#pragma once

#include "backends/native/ops/kernels/gemm.h"

namespace offramp::kernels {

/// One output line of a 3x3 depthwise convolution with padding 1.
struct DepthwiseLine {
  const float* lines[3];  ///< The input above, level and below, each [width][channels]; zeros past the edge.
  int64_t width;
  int64_t channels;
  int64_t stride;
  const float* weights;  ///< [9][channels], and then the bias.
  Clamp clamp;
  float* out;
};

void depthwise_line(const DepthwiseLine& line);

}  // namespace offramp::kernels
