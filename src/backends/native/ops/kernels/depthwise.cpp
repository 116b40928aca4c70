#include "backends/native/ops/kernels/depthwise.h"

#include <algorithm>

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "backends/native/ops/kernels/depthwise.cpp"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

HWY_BEFORE_NAMESPACE();
namespace offramp::kernels::HWY_NAMESPACE {
namespace hn = hwy::HWY_NAMESPACE;

// Slides along the line with the nine weights in registers. Returns the first channel that it left.
template <int kStride, class Floats>
HWY_INLINE int64_t slide(Floats d, const DepthwiseLine line, Range outputs, int64_t channel) {
  using Vector = hn::Vec<Floats>;
  const auto lanes = static_cast<int64_t>(hn::Lanes(d));
  const int64_t channels = line.channels;
  for (; channel + lanes <= channels; channel += lanes) {
    Vector weights[9];
#pragma GCC unroll 9
    for (int tap = 0; tap < 9; ++tap) weights[tap] = hn::LoadU(d, line.weights + tap * channels + channel);
    const Vector bias = hn::LoadU(d, line.weights + 9 * channels + channel);
    const auto add_column = [&](Vector sum, int64_t at, int side) HWY_ATTR {
#pragma GCC unroll 3
      for (int y = 0; y < 3; ++y)
        sum = hn::MulAdd(hn::LoadU(d, line.lines[y] + at), weights[3 * y + side], sum);
      return sum;
    };
    // Each column is read once, and added to every output that it belongs to.
    int64_t x = outputs.begin * kStride;
    int64_t at = x * channels + channel;
    Vector left = x > 0 ? add_column(bias, at - channels, 0) : bias;
    Vector sum = add_column(left, at, 1);
    if (kStride == 1) left = add_column(bias, at, 0);
    float* out = line.out + outputs.begin * channels + channel;
    const auto store = [&](Vector value) HWY_ATTR {
      hn::StoreU(hn::Min(hn::Set(d, line.clamp.high), hn::Max(hn::Set(d, line.clamp.low), value)), d, out);
    };
    for (; x < (outputs.end - 1) * kStride; x += kStride, out += channels) {
      at += channels;
      const Vector finished = add_column(sum, at, 2);
      if (kStride == 1) sum = add_column(left, at, 1);
      left = add_column(bias, at, 0);
      if (kStride == 2) sum = add_column(left, at += channels, 1);
      store(finished);
    }
    store(x + 1 < line.width ? add_column(sum, at + channels, 2) : sum);
  }
  return channel;
}

template <int kStride>
HWY_INLINE void slide_all(const DepthwiseLine& line) {
  constexpr int64_t kPiece = 14;  // Pixels whose other channels then come from L1.
  const int64_t count = (line.width + kStride - 1) / kStride;
  for (int64_t first = 0; first < count; first += kPiece) {
    const Range outputs{first, std::min(first + kPiece, count)};
    slide<kStride>(hn::CappedTag<float, 1>(), line, outputs,
                   slide<kStride>(hn::ScalableTag<float>(), line, outputs, 0));
  }
}

void depthwise_line(const DepthwiseLine& line) { line.stride == 1 ? slide_all<1>(line) : slide_all<2>(line); }

}  // namespace offramp::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace offramp::kernels {

HWY_EXPORT(depthwise_line);
void depthwise_line(const DepthwiseLine& line) { HWY_DYNAMIC_DISPATCH(depthwise_line)(line); }

}  // namespace offramp::kernels
#endif
