#pragma once

#include <ATen/core/Tensor.h>

#include <optional>

#include "backends/native/ops/backend.h"
#include "backends/native/ops/winograd.h"

// Prepared layers. Each has an ATen form, for reference and for CUDA, and a form for our kernels, and keeps
// only the weights of its own.
namespace offramp {

enum class Activation { none, relu, relu6 };

kernels::Clamp clamp_of(Activation activation);

struct BatchNorm {
  at::Tensor weight, bias, mean, variance;
  double epsilon = 1e-5;

  at::Tensor scale() const { return weight.div(variance.add(epsilon).sqrt()); }
};

/// A square convolution, padded by half its size, with what follows it.
struct ConvSpec {
  at::Tensor weight;
  at::Tensor bias{};
  std::optional<BatchNorm> norm{};
  int64_t stride = 1;
  Activation activation = Activation::none;
  std::string name{};  ///< What calibration knows it by. Without one, it never runs in int8.
};

/// Weights as [outputs][height][width][inputs] and a bias, with the batch norm folded into both.
struct FoldedConv {
  explicit FoldedConv(const ConvSpec& spec);
  at::Tensor weight, bias;
};

/// The kernels do not take grouped weights.
class Conv {
 public:
  Conv(const ConvSpec& spec, const Backend& backend);

  /// activation(norm(conv(maps)) + residual)
  at::Tensor operator()(const at::Tensor& maps, const at::Tensor& residual = {}) const;

  int64_t outputs() const { return outputs_; }

 private:
  at::Tensor run_plain(const at::Tensor& maps, const at::Tensor& residual) const;
  void run_direct(kernels::InputMap in, const kernels::OutputMap& out, const float* residual) const;

  int64_t inputs_, outputs_, size_, stride_;
  kernels::Clamp clamp_;
  std::optional<ConvSpec> plain_;
  std::optional<PackedMatrix> direct_;
  std::optional<WinogradConv> winograd_;
};

class Linear {
 public:
  Linear(const at::Tensor& weight, const at::Tensor& bias, const Backend& backend,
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
at::Tensor max_pool(const at::Tensor& maps, const Backend& backend);

}  // namespace offramp
