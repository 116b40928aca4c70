#include "backends/native/nets/read_layers.h"

namespace offramp {

BatchNorm read_norm(const Weights& weights, int64_t channels, double epsilon) {
  BatchNorm norm{weights.get("weight", {channels}), weights.get("bias", {channels}),
                 weights.get("running_mean", {channels}), weights.get("running_var", {channels}), epsilon};
  if (norm.variance.min().item<double>() + epsilon <= 0) weights.refuse("running_var is not positive");
  return norm;
}

ConvSpec read_conv(const Weights& conv, const ConvShape& shape) {
  ConvSpec spec{.weight = conv.get("weight", {shape.outputs, shape.inputs, shape.size, shape.size}),
                .stride = shape.stride,
                .activation = shape.activation,
                .name = conv.name()};
  if (conv.has("bias")) spec.bias = conv.get("bias", {spec.weight.size(0)});
  return spec;
}

ConvSpec read_conv(const Weights& conv, const Weights& norm, const ConvShape& shape, double epsilon) {
  ConvSpec spec = read_conv(conv, shape);
  spec.norm = read_norm(norm, spec.weight.size(0), epsilon);
  return spec;
}

Linear read_linear(const Weights& weights, int64_t inputs, int64_t outputs, const Backend& backend,
                   Activation activation) {
  const at::Tensor weight = weights.get("weight", {outputs, inputs});
  return {weight, weights.get("bias", {weight.size(0)}), backend, activation};
}

}  // namespace offramp
