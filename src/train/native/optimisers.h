#pragma once

#include <ATen/core/Tensor.h>

#include <functional>
#include <memory>
#include <vector>

namespace torch::optim {
class Adam;
}

// LibTorch's optimisers, behind a header that compiles quickly. Each makes its parameters require gradients,
// and calls `loss` with gradients on.
namespace offramp {

using Loss = std::function<at::Tensor()>;

/// Adam, with learning rates that fall to 0 along half a cosine.
class Adam {
 public:
  struct Group {
    std::vector<at::Tensor> parameters;
    double learning_rate;
  };

  Adam(std::vector<Group> groups, int64_t steps);
  ~Adam();

  void step(const Loss& loss);
  int64_t steps_taken() const { return taken_; }
  int64_t steps() const { return steps_; }

 private:
  std::vector<Group> groups_;
  int64_t steps_;
  int64_t taken_ = 0;
  std::unique_ptr<torch::optim::Adam> optimiser_;
};

void minimise_with_lbfgs(const std::vector<at::Tensor>& parameters, int iterations, const Loss& loss);

}  // namespace offramp
