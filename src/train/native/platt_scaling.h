#pragma once

#include <ATen/core/Tensor.h>

namespace offramp {

struct Line {
  double slope = 1;
  double offset = 0;
};

/// Platt's scaling: the line that turns `scores` into the log-odds of `outcomes`.
Line fit_log_odds(const at::Tensor& scores, const at::Tensor& outcomes);

}  // namespace offramp
