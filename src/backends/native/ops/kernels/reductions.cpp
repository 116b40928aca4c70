#include "backends/native/ops/kernels/reductions.h"

#include <algorithm>

#include "backends/native/ops/kernels/gemm.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "backends/native/ops/kernels/reductions.cpp"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

#include <hwy/contrib/math/math-inl.h>

HWY_BEFORE_NAMESPACE();
namespace offramp::kernels::HWY_NAMESPACE {
namespace hn = hwy::HWY_NAMESPACE;

using Floats = hn::CappedTag<float, kPanel>;
constexpr int64_t kLanes = hn::MaxLanes(Floats());

void max_pool_line(const InputMap& in, const OutputMap& out, int64_t y) {
  const Floats d;
  const int64_t channels = in.channels;
  for (int64_t x = 0; x < out.width; ++x) {
    const float* window[9];  // At the border a neighbour stands in for the padding.
    for (int tap = 0; tap < 9; ++tap) {
      window[tap] = in.at(std::clamp<int64_t>(2 * y + tap / 3 - 1, 0, in.height - 1),
                          std::clamp<int64_t>(2 * x + tap % 3 - 1, 0, in.width - 1));
    }
    float* const result = out.at(y, x);
    for (int64_t channel = 0; channel < channels; channel += kLanes) {
      auto largest = hn::LoadU(d, window[0] + channel);
      for (int tap = 1; tap < 9; ++tap) largest = hn::Max(largest, hn::LoadU(d, window[tap] + channel));
      hn::StoreU(largest, d, result + channel);
    }
  }
}

void softmax_row(float* row, int64_t count) {
  // Below this a weight cannot change the sum, and its products would be slow subnormal numbers.
  constexpr float kFloor = -50;
  const Floats d;
  const int64_t padded = (count + kLanes - 1) / kLanes * kLanes;
  std::fill(row + count, row + padded, std::numeric_limits<float>::lowest());
  auto largest = hn::LoadU(d, row);
  for (int64_t i = kLanes; i < padded; i += kLanes) largest = hn::Max(largest, hn::LoadU(d, row + i));
  largest = hn::MaxOfLanes(d, largest);
  auto sum = hn::Zero(d);
  for (int64_t i = 0; i < padded; i += kLanes) {
    const auto weight = hn::Exp(d, hn::Max(hn::Set(d, kFloor), hn::Sub(hn::LoadU(d, row + i), largest)));
    hn::StoreU(weight, d, row + i);
    sum = hn::Add(sum, weight);
  }
  const auto scale = hn::Div(hn::Set(d, 1.0F), hn::SumOfLanes(d, sum));
  for (int64_t i = 0; i < padded; i += kLanes) hn::StoreU(hn::Mul(hn::LoadU(d, row + i), scale), d, row + i);
}

template <int kVectors, class Tag>
HWY_INLINE int64_t sum_runs(Tag d, const float* const* sources, const float* weights, int64_t count,
                            Range range, float* out) {
  const auto lanes = static_cast<int64_t>(hn::Lanes(d));
  int64_t at = range.begin;
  for (; at + kVectors * lanes <= range.end; at += kVectors * lanes) {
    hn::Vec<Tag> sums[kVectors];
    for (auto& sum : sums) sum = hn::Zero(d);
    for (int64_t source = 0; source < count; ++source) {
      for (int v = 0; v < kVectors; ++v)
        sums[v] =
            hn::MulAdd(hn::Set(d, weights[source]), hn::LoadU(d, sources[source] + at + v * lanes), sums[v]);
    }
    for (int v = 0; v < kVectors; ++v) hn::StoreU(sums[v], d, out + at + v * lanes);
  }
  return at;
}

void weighted_sum(const float* const* sources, const float* weights, int64_t count, int64_t length,
                  float* out) {
  const int64_t done = sum_runs<8>(Floats(), sources, weights, count, {0, length}, out);
  sum_runs<1>(hn::CappedTag<float, 1>(), sources, weights, count, {done, length}, out);
}

}  // namespace offramp::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace offramp::kernels {

HWY_EXPORT(max_pool_line);
void max_pool_line(const InputMap& in, const OutputMap& out, int64_t y) {
  HWY_DYNAMIC_DISPATCH(max_pool_line)(in, out, y);
}

HWY_EXPORT(weighted_sum);
void weighted_sum(const float* const* sources, const float* weights, int64_t count, int64_t length,
                  float* out) {
  HWY_DYNAMIC_DISPATCH(weighted_sum)(sources, weights, count, length, out);
}

HWY_EXPORT(softmax_row);
void softmax_row(float* row, int64_t count) { HWY_DYNAMIC_DISPATCH(softmax_row)(row, count); }

}  // namespace offramp::kernels
#endif
