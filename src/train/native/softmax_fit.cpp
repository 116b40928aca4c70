#include "train/native/softmax_fit.h"

#include <ATen/ops/cross_entropy_loss.h>
#include <ATen/ops/linear.h>
#include <ATen/ops/ones.h>
#include <ATen/ops/zeros.h>

#include <cmath>

#include "backends/native/ops/layers.h"
#include "train/native/optimisers.h"

namespace offramp {

TensorMap fit_softmax(const at::Tensor& features, const std::vector<int64_t>& widths,
                      const at::Tensor& class_ids, int64_t classes, const std::optional<LinearWeights>& start,
                      const std::function<void()>& on_step) {
  constexpr int kIterations = 40;
  constexpr double kPenalty = 14;      // On the squared weights, against the summed cross-entropy.
  constexpr double kQuietFloor = 0.3;  // Keeps a rarely active feature from being blown up.
  constexpr double kUsualWidth = 1280;
  at::Tensor inputs = features.to(at::kFloat, false, true);
  const at::Tensor offsets =
      start ? at::linear(inputs, start->weight, start->bias) : at::zeros({inputs.size(0), classes});
  const at::Tensor mean = inputs.mean(0);
  const at::Tensor deviation = inputs.sub_(mean).norm(2, 0).div(std::sqrt(inputs.size(0)));
  for (const at::Tensor& run : deviation.split_with_sizes(widths)) {
    run.add_(run.mean(), kQuietFloor)
        .mul_(std::sqrt(static_cast<double>(run.numel()) / kUsualWidth))
        .clamp_min_(0.01);
  }
  inputs.div_(deviation);

  const at::Tensor present = class_ids.bincount({}, classes).nonzero().flatten();
  const at::Tensor weight = at::zeros({present.numel(), inputs.size(1)});
  const at::Tensor bias = at::zeros({present.numel()});
  minimise_with_lbfgs({weight, bias}, kIterations, [&] {
    on_step();
    const at::Tensor logits = offsets.index_add(1, present, at::linear(inputs, weight, bias));
    return at::cross_entropy_loss(logits, class_ids)
        .add(weight.square().sum(), kPenalty / static_cast<double>(inputs.size(0)));
  });

  const at::Tensor all_weights = start ? start->weight.mul(deviation) : at::zeros({classes, inputs.size(1)});
  const at::Tensor all_biases = start ? start->bias.addmv(start->weight, mean) : at::zeros({classes});
  return {{"norm.running_mean", mean},
          {"norm.running_var", deviation.square().sub(BatchNorm{}.epsilon)},
          {"norm.weight", at::ones(mean.sizes())},
          {"norm.bias", at::zeros(mean.sizes())},
          {"linear.weight", all_weights.index_add(0, present, weight)},
          {"linear.bias", all_biases.index_add(0, present, bias)}};
}

double fit_temperature(const at::Tensor& logits, const at::Tensor& class_ids) {
  const at::Tensor log_temperature = at::zeros({1});
  // A weak pull toward 1 keeps it finite when a small split has no mistakes.
  minimise_with_lbfgs({log_temperature}, 20, [&] {
    return at::cross_entropy_loss(logits.div(log_temperature.exp()), class_ids)
        .add(log_temperature.square().sum(), 1.0 / static_cast<double>(logits.size(0)));
  });
  return std::exp(log_temperature.item<double>());
}

}  // namespace offramp
