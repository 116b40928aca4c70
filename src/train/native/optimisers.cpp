#include "train/native/optimisers.h"

#include <torch/optim/adam.h>
#include <torch/optim/lbfgs.h>

#include <cmath>
#include <numbers>

namespace offramp {
namespace {

std::vector<at::Tensor> trainable(std::vector<at::Tensor> parameters) {
  for (const at::Tensor& parameter : parameters) parameter.requires_grad_();
  return parameters;
}

void take_step(torch::optim::Optimizer& optimiser, const Loss& loss) {
  optimiser.step([&] {
    const c10::AutoGradMode gradients(true);
    optimiser.zero_grad();
    at::Tensor value = loss();
    value.backward();
    return value;
  });
}

}  // namespace

Adam::Adam(std::vector<Group> groups, int64_t steps) : groups_(std::move(groups)), steps_(steps) {
  std::vector<torch::optim::OptimizerParamGroup> theirs;
  theirs.reserve(groups_.size());
  for (const Group& group : groups_) theirs.emplace_back(trainable(group.parameters));
  optimiser_ = std::make_unique<torch::optim::Adam>(theirs);
}

Adam::~Adam() = default;

void Adam::step(const Loss& loss) {
  const double decay =
      (1 + std::cos(std::numbers::pi * static_cast<double>(taken_++) / static_cast<double>(steps_))) / 2;
  for (size_t group = 0; group < groups_.size(); ++group) {
    optimiser_->param_groups()[group].options().set_lr(groups_[group].learning_rate * decay);
  }
  take_step(*optimiser_, loss);
}

void minimise_with_lbfgs(const std::vector<at::Tensor>& parameters, int iterations, const Loss& loss) {
  torch::optim::LBFGS optimiser(
      trainable(parameters),
      torch::optim::LBFGSOptions().max_iter(iterations).history_size(10).line_search_fn("strong_wolfe"));
  take_step(optimiser, loss);
}

}  // namespace offramp
