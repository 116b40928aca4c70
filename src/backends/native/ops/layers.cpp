#include "backends/native/ops/layers.h"

#include <ATen/ops/batch_norm.h>
#include <ATen/ops/conv2d.h>
#include <ATen/ops/cudnn_convolution_add_relu.h>
#include <ATen/ops/cudnn_convolution_relu.h>
#include <ATen/ops/linear.h>
#include <ATen/ops/max_pool2d.h>
#include <ATen/ops/mul.h>
#include <ATen/ops/zeros.h>

#include <algorithm>

#include "backends/native/ops/kernels/reductions.h"
#include "backends/native/ops/tensors.h"
#include "base/parallel.h"

namespace offramp {
namespace {

at::Tensor add_and_activate(at::Tensor values, const at::Tensor& residual, Activation activation) {
  if (residual.defined()) values = values.add(residual);
  if (activation == Activation::none) return values;
  return activation == Activation::relu ? values.relu() : values.clamp(0, 6);
}

void copy_with_zero_border(const kernels::InputMap& in, const kernels::OutputMap& out, int64_t border) {
  parallel_ranges(out.height, 32, [&](int64_t begin, int64_t end) {
    for (int64_t y = begin; y < end; ++y) {
      float* rest = out.at(y, 0);
      if (in.contains(y - border, 0)) {
        rest = std::fill_n(rest, border * in.channels, 0.0F);
        rest = std::copy_n(in.at(y - border, 0), in.width * in.channels, rest);
      }
      std::fill(rest, out.at(y + 1, 0), 0.0F);
    }
  });
}

}  // namespace

kernels::Clamp clamp_of(Activation activation) {
  if (activation == Activation::none) return {};
  return activation == Activation::relu ? kernels::Clamp{.low = 0} : kernels::Clamp{.low = 0, .high = 6};
}

FoldedConv::FoldedConv(const ConvSpec& spec)
    : bias(spec.bias.defined() ? spec.bias.contiguous() : at::zeros({spec.weight.size(0)})) {
  const at::Tensor by_pixel = spec.weight.permute({0, 2, 3, 1});
  weight = borrow_tensor(by_pixel.sizes()).copy_(by_pixel);
  if (!spec.norm) return;
  const at::Tensor scale = spec.norm->scale();
  weight.mul_(scale.view({-1, 1, 1, 1}));
  bias = bias.sub(spec.norm->mean).mul(scale).add(spec.norm->bias);
}

Conv::Conv(const ConvSpec& spec, const Backend& backend)
    : inputs_(spec.weight.size(1)),
      outputs_(spec.weight.size(0)),
      size_(spec.weight.size(2)),
      stride_(spec.stride),
      clamp_(clamp_of(spec.activation)) {
  if (backend.engine == Engine::reference) {
    plain_ = spec;
    return;
  }
  const FoldedConv folded(spec);
  const float* weight = folded.weight.const_data_ptr<float>();
  const float* bias = folded.bias.const_data_ptr<float>();
  if (!backend.uses_kernels()) {
    plain_ = {backend.place_weights(folded.weight.permute({0, 3, 1, 2})),
              backend.place_weights(folded.bias),
              {},
              stride_,
              spec.activation};
  } else if (size_ == 3 && stride_ == 1 && WinogradConv::suits(inputs_, outputs_)) {
    winograd_.emplace(weight, bias, inputs_, outputs_, backend.precision);
  } else {
    // The picture itself loses too much in int8.
    direct_.emplace(weight, bias, outputs_, size_ * size_ * inputs_,
                    backend.format(inputs_ > 3 ? spec.name : ""));
  }
}

at::Tensor Conv::operator()(const at::Tensor& maps, const at::Tensor& residual) const {
  if (plain_) return run_plain(maps, residual);
  const at::Tensor in = channels_last(maps);
  const at::Tensor addend = residual.defined() ? channels_last(residual) : residual;
  at::Tensor out =
      borrow_maps(in.size(0), outputs_, ceil_div(in.size(2), stride_), ceil_div(in.size(3), stride_));
  for (int64_t image = 0; image < in.size(0); ++image) {
    const float* added = addend.defined() ? input_map(addend, image).data : nullptr;
    if (winograd_) {
      winograd_->run(input_map(in, image), output_map(out, image), clamp_, added);
    } else {
      run_direct(input_map(in, image), output_map(out, image), added);
    }
  }
  return out;
}

at::Tensor Conv::run_plain(const at::Tensor& maps, const at::Tensor& residual) const {
  const ConvSpec& spec = *plain_;
  const std::array<int64_t, 2> stride{stride_, stride_}, padding{size_ / 2, size_ / 2}, dilation{1, 1};
  const int64_t groups = maps.size(1) / inputs_;
  if (maps.is_cuda() && spec.activation == Activation::relu && maps.scalar_type() == at::kHalf) {
    return residual.defined()
               ? at::cudnn_convolution_add_relu(maps, spec.weight, residual, 1, spec.bias, stride, padding,
                                                dilation, groups)
               : at::cudnn_convolution_relu(maps, spec.weight, spec.bias, stride, padding, dilation, groups);
  }
  at::Tensor out = at::conv2d(maps, spec.weight, spec.bias, stride, padding, dilation, groups);
  if (const auto& norm = spec.norm) {
    out = at::batch_norm(out, norm->weight, norm->bias, norm->mean, norm->variance, false, 0, norm->epsilon,
                         false);
  }
  return add_and_activate(out, residual, spec.activation);
}

void Conv::run_direct(kernels::InputMap in, const kernels::OutputMap& out, const float* residual) const {
  Buffer padded;
  if (const int64_t border = size_ / 2; border > 0) {
    kernels::OutputMap wider{nullptr, in.height + 2 * border, in.width + 2 * border, in.channels};
    padded = borrow_floats(wider.size());
    wider.data = padded.get();
    copy_with_zero_border(in, wider, border);
    in = {wider.data, wider.height, wider.width, wider.channels};
  }
  const kernels::Rows windows{.data = in.data,
                              .stride = in.offset(0, stride_),
                              .length = size_ * in.channels,
                              .segments = size_,
                              .segment_stride = in.offset(1, 0),
                              .per_line = size_ == 1 && stride_ == 1 ? 0 : out.width,
                              .line_stride = in.offset(stride_, 0)};
  direct_->multiply({windows, out.height * out.width, out.data, clamp_, residual});
}

Linear::Linear(const at::Tensor& weight, const at::Tensor& bias, const Backend& backend,
               Activation activation)
    : activation_(activation) {
  if (!backend.uses_kernels()) {
    weight_ = backend.place_weights(weight);
    bias_ = backend.place_weights(bias);
  } else {
    packed_.emplace(weight.contiguous().const_data_ptr<float>(), bias.contiguous().const_data_ptr<float>(),
                    weight.size(0), weight.size(1), backend.format());
  }
}

at::Tensor Linear::operator()(const at::Tensor& rows, const at::Tensor& residual) const {
  if (!packed_) return add_and_activate(at::linear(rows, weight_, bias_), residual, activation_);
  const at::Tensor in = rows.contiguous();
  const at::Tensor addend = residual.defined() ? residual.contiguous() : residual;
  at::Tensor out = borrow_tensor({in.size(0), packed_->columns()});
  packed_->multiply({{in.const_data_ptr<float>(), in.size(1), in.size(1)},
                     in.size(0),
                     out.mutable_data_ptr<float>(),
                     clamp_of(activation_),
                     addend.defined() ? addend.const_data_ptr<float>() : nullptr});
  return out;
}

at::Tensor max_pool(const at::Tensor& maps, const Backend& backend) {
  if (!backend.uses_kernels() || maps.size(1) % kernels::kPanel != 0) return at::max_pool2d(maps, 3, 2, 1);
  const at::Tensor in = channels_last(maps);
  at::Tensor out = borrow_maps(in.size(0), in.size(1), ceil_div(in.size(2), 2), ceil_div(in.size(3), 2));
  for (int64_t image = 0; image < in.size(0); ++image) {
    const kernels::InputMap source = input_map(in, image);
    const kernels::OutputMap pooled = output_map(out, image);
    parallel_ranges(pooled.height, 8, [&](int64_t begin, int64_t end) {
      for (int64_t y = begin; y < end; ++y) kernels::max_pool_line(source, pooled, y);
    });
  }
  return out;
}

}  // namespace offramp
