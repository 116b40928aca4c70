#include "backends/native/ops/input_statistics.h"

#include <algorithm>
#include <cmath>

namespace offramp {

void InputObserver::add(const kernels::Rows& rows, int64_t count) {
  const std::lock_guard lock(mutex_);
  sums_.resize(rows.depth());
  squares_.resize(rows.depth());
  for (int64_t row = 0; row < count; ++row) {
    for (int64_t segment = 0; segment < rows.segments; ++segment) {
      const float* const values = rows.row(row) + segment * rows.segment_stride;
      for (int64_t at = 0; at < rows.length; ++at) {
        const double value = values[at];
        sums_[segment * rows.length + at] += value;
        squares_[segment * rows.length + at] += value * value;
      }
      if (lowest_ >= 0) lowest_ = *std::min_element(values, values + rows.length);
    }
  }
  count_ += static_cast<double>(count);
}

InputStatistics InputObserver::statistics() const {
  const std::lock_guard lock(mutex_);
  InputStatistics statistics{.mean = {}, .root_mean_square = {}, .is_signed = lowest_ < 0};
  for (size_t at = 0; at < sums_.size(); ++at) {
    statistics.mean.push_back(static_cast<float>(sums_[at] / count_));
    statistics.root_mean_square.push_back(static_cast<float>(std::sqrt(squares_[at] / count_)));
  }
  return statistics;
}

}  // namespace offramp
