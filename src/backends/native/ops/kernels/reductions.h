#pragma once

#include "backends/native/ops/kernels/map.h"

namespace offramp::kernels {

/// Line `y` of a 3x3 maximum with stride 2 and padding 1.
void max_pool_line(const InputMap& in, const OutputMap& out, int64_t y);

/// Softmax in place. The row is overwritten up to the end of its last panel.
void softmax_row(float* row, int64_t count);

/// out = the sum of `count` runs of `length` floats, each times its weight.
void weighted_sum(const float* const* sources, const float* weights, int64_t count, int64_t length,
                  float* out);

}  // namespace offramp::kernels
