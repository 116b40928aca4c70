#pragma once

#include <optional>

#include "backends/native/store/safetensors.h"
#include "offramp/progress.h"

namespace offramp {

struct LinearWeights {
  at::Tensor weight, bias;
};

/// Logistic regression on standardised features, as the tensors of a batch norm and a linear layer.
/// `features` is [N, sum of `widths`]; each run of `widths` gets the same say, however long it is.
/// With `start`, it learns only a correction to that layer, and only for the classes that occur.
TensorMap fit_softmax(const at::Tensor& features, const std::vector<int64_t>& widths,
                      const at::Tensor& class_ids, int64_t classes, const std::optional<LinearWeights>& start,
                      const std::function<void()>& on_step);

/// The temperature under which `logits` best predict `class_ids`.
double fit_temperature(const at::Tensor& logits, const at::Tensor& class_ids);

}  // namespace offramp
