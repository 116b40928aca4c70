#include "train/adam.h"

#include <torch/optim/adamw.h>

#include <cmath>
#include <numbers>

namespace offramp {

Adam::Adam(const std::vector<at::Tensor>& parameters, double weight_decay) {
  for (const at::Tensor& parameter : parameters) parameter.requires_grad_();
  optimiser_ = std::make_unique<torch::optim::AdamW>(parameters,
                                                     torch::optim::AdamWOptions().weight_decay(weight_decay));
}

Adam::~Adam() = default;

void Adam::minimise(const at::Tensor& loss, double learning_rate) {
  optimiser_->param_groups()[0].options().set_lr(learning_rate);
  optimiser_->zero_grad();
  loss.backward();
  optimiser_->step();
}

double cosine_decay(int64_t step, int64_t steps) {
  return (1 + std::cos(std::numbers::pi * static_cast<double>(step) / static_cast<double>(steps))) / 2;
}

}  // namespace offramp
