#pragma once

#include <ATen/core/Tensor.h>

#include <memory>
#include <vector>

namespace torch::optim {
class AdamW;
}

namespace offramp {

/// LibTorch's Adam, behind a header that compiles quickly.
class Adam {
 public:
  /// Makes the parameters require gradients.
  explicit Adam(const std::vector<at::Tensor>& parameters, double weight_decay = 0);
  ~Adam();

  void minimise(const at::Tensor& loss, double learning_rate);

 private:
  std::unique_ptr<torch::optim::AdamW> optimiser_;
};

/// Falls from 1 to 0 along half a cosine.
double cosine_decay(int64_t step, int64_t steps);

}  // namespace offramp
