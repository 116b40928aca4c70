#include "backends/native/ops/narrow_weights.h"

#include <Eigen/Core>
#include <bit>
#include <cmath>

namespace offramp {
namespace {

using Values = Eigen::ArrayXf;
using ValuesView = Eigen::Map<const Values>;
constexpr float kTiny = 1e-30F;

/// `levels` are whole numbers, padded like a row.
template <int kValues>
void pack_words(const Values& levels, float* words) {
  constexpr int kBits = 32 / kValues;
  const int64_t count = levels.size() / kValues;
  for (int64_t at = 0; at < count; ++at) {
    uint32_t word = 0;
    for (int part = 0; part < kValues; ++part) {
      const auto level = static_cast<uint32_t>(static_cast<int32_t>(levels[part * count + at]));
      word |= (level & ((1U << kBits) - 1)) << (kBits * part);
    }
    words[at] = std::bit_cast<float>(word);
  }
}

ColumnTerms to_int16(const Values& weights, float* words) {
  const float scale = std::max({weights.matrix().norm() / (2 * kernels::kInt16Length),
                                weights.abs().maxCoeff() / kernels::kInt16Length, kTiny});
  pack_words<2>((weights * (1 / scale)).rint(), words);
  return {scale};
}

ColumnTerms to_int8(const kernels::Narrowing& narrowing, const Values& weights, const InputStatistics& inputs,
                    float* words) {
  const ValuesView balance(narrowing.balance, weights.size());
  const Values balanced = weights / balance;
  float largest = std::max(balanced.abs().maxCoeff(), kTiny);
  if (kernels::int8_pairs_saturate()) {
    // Two weights that meet in a 16-bit sum of products with bytes may add up to 128. Rounding may add one.
    const auto parts = balanced.reshaped(weights.size() / 4, 4);
    largest = std::max({largest, (parts.col(0) + parts.col(1)).abs().maxCoeff(),
                        (parts.col(2) + parts.col(3)).abs().maxCoeff()});
  }
  const float scale = largest / 127;
  const Values levels = (balanced / scale).rint();
  pack_words<4>(levels, words);
  const ValuesView mean(inputs.mean.data(), std::ssize(inputs.mean));
  return {.scale = scale,
          .bias = ((weights - levels * scale * balance).head(mean.size()) * mean).sum(),
          .offset = narrowing.is_signed ? -128 * static_cast<int32_t>(levels.sum()) : 0};
}

}  // namespace

std::vector<float> balance_inputs(const float* weights, int64_t columns, const InputStatistics& inputs) {
  const ValuesView input_sizes(inputs.root_mean_square.data(), std::ssize(inputs.root_mean_square));
  const int64_t depth = input_sizes.size();
  Values weight_sizes = Values::Zero(depth);
  for (int64_t column = 0; column < columns;
       ++column) {  // Each has a scale of its own, so each counts alike.
    const ValuesView values(weights + column * depth, depth);
    weight_sizes += values.square() / (values.square().sum() + kTiny);
  }
  // An input that calibration never saw lit must not swamp its row when it is.
  const auto floored = [](const Values& sizes) -> Values { return sizes + sizes.mean() / 8 + kTiny; };
  std::vector<float> balance(4 * kernels::word_count(Precision::int8, depth), 1);
  Eigen::Map<Values>(balance.data(), depth) = (floored(weight_sizes.sqrt()) / floored(input_sizes)).sqrt();
  return balance;
}

ColumnTerms narrow_column(const kernels::Narrowing& narrowing, std::span<const float> weights,
                          const InputStatistics* inputs, float* words) {
  const int64_t depth = std::ssize(weights);
  if (narrowing.precision == Precision::bf16) {
    float no_scale = 0;
    kernels::narrow_rows(narrowing, {.data = weights.data(), .length = depth}, {0, 1}, words, &no_scale);
    return {};
  }
  Values padded = Values::Zero(kernels::values_per_word(narrowing.precision) *
                               kernels::word_count(narrowing.precision, depth));
  padded.head(depth) = ValuesView(weights.data(), depth);
  return narrowing.precision == Precision::int16 ? to_int16(padded, words)
                                                 : to_int8(narrowing, padded, *inputs, words);
}

}  // namespace offramp
