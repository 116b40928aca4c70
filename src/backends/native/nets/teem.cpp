#include "backends/native/nets/teem.h"

#include <ATen/ops/cat.h>
#include <ATen/ops/constant_pad_nd.h>
#include <ATen/ops/conv2d.h>
#include <ATen/ops/empty_like.h>
#include <ATen/ops/mul.h>

#include "backends/native/ops/tensors.h"

namespace offramp {
namespace {

/// A 3x3 filter with one output would leave most vector lanes idle, so each tap becomes an output of a 1x1.
Conv conv_by_tap(const at::Tensor& filter) {
  const at::Tensor taps = at::constant_pad_nd(filter.flatten(1).t(), {0, 0, 0, kernels::kPanel - 9});
  return {ConvSpec{taps.unsqueeze(2).unsqueeze(3)}, Backend{}};
}

at::Tensor sum_shifted_taps(const at::Tensor& taps, float bias) {
  at::Tensor sums = borrow_maps(taps.size(0), 1, taps.size(2), taps.size(3));
  for (int64_t image = 0; image < taps.size(0); ++image) {
    const kernels::InputMap in = input_map(taps, image);
    float* out = output_map(sums, image).data;
    for (int64_t y = 0; y < in.height; ++y) {
      for (int64_t x = 0; x < in.width; ++x) {
        float sum = bias;
        for (int tap = 0; tap < 9; ++tap) {
          if (in.contains(y + tap / 3 - 1, x + tap % 3 - 1))
            sum += in.at(y + tap / 3 - 1, x + tap % 3 - 1)[tap];
        }
        *out++ = sum;
      }
    }
  }
  return sums;
}

}  // namespace

Teem::Teem(const Weights& weights, int64_t channels, const Backend& backend)
    : attention_weight_(backend.place_weights(weights.get("attention.weight", {1, 2 * channels, 3, 3}))),
      attention_bias_(backend.place_weights(weights.get("attention.bias", {1}).clone())),
      conv_(read_conv(weights["conv"], weights["norm"], {channels, 3, 1, Activation::relu},
                      BatchNorm{}.epsilon),
            backend),
      linear_(read_linear(weights["linear"], conv_.outputs(), 2, backend)) {
  if (!backend.uses_kernels()) return;
  // conv(concat(Z - R, Z)) is linear, so it needs neither the difference nor the concatenation.
  const std::vector<at::Tensor> halves = attention_weight_[0].chunk(2);
  current_taps_ = conv_by_tap(halves[0].add(halves[1]));
  reference_taps_ = conv_by_tap(halves[0].neg());
}

at::Tensor Teem::attention(const at::Tensor& current, const at::Tensor& reference) const {
  if (!current_taps_ || !reference_taps_) {
    return at::conv2d(at::cat({current.sub(reference), current}, 1), attention_weight_, attention_bias_, 1, 1)
        .sigmoid();
  }
  return sum_shifted_taps((*current_taps_)(current, (*reference_taps_)(reference)),
                          attention_bias_.item<float>())
      .sigmoid_();
}

at::Tensor Teem::responses(const at::Tensor& current, const at::Tensor& reference) const {
  at::Tensor attended = current.is_cuda()
                            ? at::empty_like(current)
                            : borrow_maps(current.size(0), current.size(1), current.size(2), current.size(3));
  at::mul_out(attended, current, attention(current, reference));
  return conv_(attended).permute({0, 2, 3, 1}).flatten(1, 2);
}

at::Tensor Teem::operator()(const at::Tensor& current, const at::Tensor& reference) const {
  return results_to_host(linear_(responses(current, reference).amax(1)));
}

Teem::Explained Teem::explain(const at::Tensor& current, const at::Tensor& reference) const {
  const at::Tensor places = responses(current, reference);
  return {results_to_host(linear_(places.amax(1))),
          results_to_host(linear_(places.flatten(0, 1)))
              .diff()
              .view({current.size(0), 1, current.size(2), current.size(3)})};
}

}  // namespace offramp
