#pragma once

#include <map>
#include <memory>
#include <mutex>
#include <string>
#include <vector>

#include "backends/native/ops/kernels/gemm.h"

namespace offramp {

/// What calibration saw of the rows that one layer multiplies, for each place in a row.
struct InputStatistics {
  std::vector<float> mean, root_mean_square;
  bool is_signed = false;
};

/// By the name of the layer's weights.
using LayerStatistics = std::map<std::string, InputStatistics>;

/// Gathers a layer's statistics, from any number of threads.
class InputObserver {
 public:
  void add(const kernels::Rows& rows, int64_t count);
  InputStatistics statistics() const;

 private:
  mutable std::mutex mutex_;
  std::vector<double> sums_, squares_;
  double count_ = 0;
  float lowest_ = 0;
};

using LayerObservers = std::map<std::string, std::shared_ptr<InputObserver>>;

}  // namespace offramp
