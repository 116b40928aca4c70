#pragma once

#include <span>

#include "backends/native/ops/input_statistics.h"
#include "backends/native/ops/kernels/narrow.h"

namespace offramp {

/// What the kernel needs for one output besides its words.
struct ColumnTerms {
  float scale = 1;
  float bias = 0;  ///< Makes up for the mean effect of rounding.
  int32_t offset = 0;
};

/// For int8, a factor for each input that evens out the rounding errors of inputs and weights.
/// `weights` is [columns][depth], and the result is padded like a row.
std::vector<float> balance_inputs(const float* weights, int64_t columns, const InputStatistics& inputs);

/// Turns the weights of one output into words. `inputs` is only for int8.
ColumnTerms narrow_column(const kernels::Narrowing& narrowing, std::span<const float> weights,
                          const InputStatistics* inputs, float* words);

}  // namespace offramp
