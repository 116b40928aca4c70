#pragma once

#include "backends/native/ops/layers.h"
#include "backends/native/store/weights.h"

// Layers from tensors that have PyTorch's usual names.
namespace offramp {

/// How the layers of one network are to be prepared.
struct LayerSettings {
  Backend backend;
  double norm_epsilon = 1e-5;
};

struct ConvShape {
  int64_t inputs;
  int64_t size;
  int64_t stride = 1;
  Activation activation = Activation::none;
  int64_t outputs = Weights::kAny;
};

BatchNorm read_norm(const Weights& weights, int64_t channels, double epsilon);

/// A convolution, with its bias if it has one.
ConvSpec read_conv(const Weights& conv, const ConvShape& shape);

ConvSpec read_conv(const Weights& conv, const Weights& norm, const ConvShape& shape, double epsilon);

Linear read_linear(const Weights& weights, int64_t inputs, int64_t outputs, const Backend& backend,
                   Activation activation = Activation::none);

}  // namespace offramp
