#pragma once

#include <ATen/core/Tensor.h>

#include <optional>

#include "offramp/engine.h"
#include "ops/packed_matrix.h"
#include "ops/winograd.h"

// Prepared layers. Each has a plain ATen form and a tuned form, and keeps only the weights of its own.
namespace offramp {

enum class Activation { none, relu, relu6 };

kernels::Clamp clamp_of(Activation activation);

struct BatchNorm {
  at::Tensor weight, bias, mean, variance;
  double epsilon = 1e-5;
};

/// A square convolution, padded by half its size, with what follows it.
struct ConvSpec {
  at::Tensor weight;
  at::Tensor bias{};
  std::optional<BatchNorm> norm{};
  int64_t stride = 1;
  Activation activation = Activation::none;
};

/// Weights as [outputs][height][width][inputs] and a bias, with the batch norm folded into both.
struct FoldedConv {
  explicit FoldedConv(const ConvSpec& spec);
  at::Tensor weight, bias;
};

/// Only the reference engine takes grouped weights.
class Conv {
 public:
  Conv(const ConvSpec& spec, Engine engine);

  /// activation(norm(conv(maps)) + residual)
  at::Tensor operator()(const at::Tensor& maps, const at::Tensor& residual = {}) const;

  int64_t outputs() const { return outputs_; }

 private:
  at::Tensor run_reference(const at::Tensor& maps, const at::Tensor& residual) const;
  void run_direct(kernels::InputMap in, const kernels::OutputMap& out, const float* residual) const;

  int64_t inputs_, outputs_, size_, stride_;
  kernels::Clamp clamp_;
  std::optional<ConvSpec> reference_;
  std::optional<PackedMatrix> direct_;
  std::optional<WinogradConv> winograd_;
};

class Linear {
 public:
  Linear(const at::Tensor& weight, const at::Tensor& bias, Engine engine,
         Activation activation = Activation::none);

  /// activation(rows * weight' + bias + residual), for [count, inputs] rows.
  at::Tensor operator()(const at::Tensor& rows, const at::Tensor& residual = {}) const;

  int64_t outputs() const { return packed_ ? packed_->columns() : weight_.size(0); }

 private:
  Activation activation_;
  at::Tensor weight_, bias_;
  std::optional<PackedMatrix> packed_;
};

/// ResNet's 3x3 maximum with stride 2.
at::Tensor max_pool(const at::Tensor& maps, Engine engine);

}  // namespace offramp
