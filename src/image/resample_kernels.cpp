#include "image/resample_kernels.h"

#include <algorithm>

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "image/resample_kernels.cpp"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

HWY_BEFORE_NAMESPACE();
namespace offramp::kernels::HWY_NAMESPACE {
namespace hn = hwy::HWY_NAMESPACE;

template <int kVectors, class Floats>
HWY_INLINE int64_t blend_lines(Floats d, const uint8_t* top, std::ptrdiff_t stride, const float* weights,
                               int taps, int64_t begin, int64_t count, float* line) {
  const hn::Rebind<int32_t, Floats> integers;
  const hn::Rebind<uint8_t, Floats> bytes;
  const auto lanes = static_cast<int64_t>(hn::Lanes(d));
  for (; begin + kVectors * lanes <= count; begin += kVectors * lanes) {
    hn::Vec<Floats> sums[kVectors];
    for (auto& sum : sums) sum = hn::Zero(d);
    for (int tap = 0; tap < taps; ++tap) {
      for (int v = 0; v < kVectors; ++v) {
        const auto samples =
            hn::PromoteTo(integers, hn::LoadU(bytes, top + tap * stride + begin + v * lanes));
        sums[v] = hn::MulAdd(hn::Set(d, weights[tap]), hn::ConvertTo(d, samples), sums[v]);
      }
    }
    for (int v = 0; v < kVectors; ++v) hn::StoreU(sums[v], d, line + begin + v * lanes);
  }
  return begin;
}

void resample_down(const uint8_t* pixels, std::ptrdiff_t stride, int64_t count, Filter filter, int64_t y,
                   float* line) {
  const uint8_t* top = pixels + filter.first[y] * stride;
  const float* weights = filter.weights + y * filter.taps;
  int64_t done = blend_lines<4>(hn::ScalableTag<float>(), top, stride, weights, filter.taps, 0, count, line);
  done = blend_lines<1>(hn::ScalableTag<float>(), top, stride, weights, filter.taps, done, count, line);
  blend_lines<1>(hn::CappedTag<float, 1>(), top, stride, weights, filter.taps, done, count, line);
}

// The compiler's own four-float vector, since Highway's scalar fallback has no such type.
using Pixel = float __attribute__((vector_size(16)));

HWY_INLINE Pixel load_pixel(const float* samples) {
  Pixel pixel;
  __builtin_memcpy(&pixel, samples, sizeof pixel);
  return pixel;
}

void resample_across(const float* line, int64_t step, Filter filter, const ColourTransform& colour,
                     int64_t width, const Channels& out) {
  const Pixel mix[3] = {load_pixel(colour.mix[0]), load_pixel(colour.mix[1]), load_pixel(colour.mix[2])};
  const Pixel offset = load_pixel(colour.offset);
  const Pixel scale = load_pixel(colour.scale);
  const Pixel shift = load_pixel(colour.shift);
  const Pixel black = {};
  const Pixel white = black + 255;
  for (int64_t x = 0; x < width; ++x) {
    const float* samples = line + filter.first[x] * step;
    const float* weights = filter.weights + x * filter.taps;
    Pixel sum = {};
    for (int tap = 0; tap < filter.taps; ++tap) sum += weights[tap] * load_pixel(samples + tap * step);
    Pixel rgb = offset + sum[0] * mix[0] + sum[1] * mix[1] + sum[2] * mix[2];
    rgb = rgb > black ? rgb : black;
    rgb = (rgb < white ? rgb : white) * scale + shift;
    for (int channel = 0; channel < 3; ++channel) out.first[channel][x * out.step] = rgb[channel];
  }
}

int64_t resample_yuv_across(const YuvLines& lines, Filter filter, const ColourTransform& colour,
                            int64_t width, const std::array<float*, 3>& out) {
  const hn::ScalableTag<float> d;
  const hn::RebindToSigned<decltype(d)> integers;
  const auto lanes = static_cast<int64_t>(hn::Lanes(d));
  const auto chroma_step = hn::Set(integers, lines.chroma_step);
  int64_t x = 0;
  for (; x + lanes <= width; x += lanes) {
    const auto left = hn::LoadU(integers, filter.first + x);
    const auto right = left + hn::Set(integers, 1);
    hn::Vec<decltype(d)> of_left, of_right;
    hn::LoadInterleaved2(d, filter.weights + 2 * x, of_left, of_right);
    const auto blend = [&](const float* line, auto first, auto second) HWY_ATTR {
      return hn::MulAdd(hn::GatherIndex(d, line, first), of_left,
                        hn::GatherIndex(d, line, second) * of_right);
    };
    const auto chroma_left = hn::ShiftRight<1>(left) * chroma_step,
               chroma_right = hn::ShiftRight<1>(right) * chroma_step;
    const hn::Vec<decltype(d)> samples[] = {blend(lines.luma, left, right),
                                            blend(lines.u, chroma_left, chroma_right),
                                            blend(lines.v, chroma_left, chroma_right)};
    for (int channel = 0; channel < 3; ++channel) {
      auto level = hn::Set(d, colour.offset[channel]);
      for (int sample = 0; sample < 3; ++sample)
        level = hn::MulAdd(samples[sample], hn::Set(d, colour.mix[sample][channel]), level);
      level = hn::Min(hn::Max(level, hn::Zero(d)), hn::Set(d, 255));
      hn::StoreU(hn::MulAdd(level, hn::Set(d, colour.scale[channel]), hn::Set(d, colour.shift[channel])), d,
                 out[channel] + x);
    }
  }
  return x;
}

}  // namespace offramp::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace offramp::kernels {

HWY_EXPORT(resample_down);
void resample_down(const uint8_t* pixels, std::ptrdiff_t stride, int64_t count, Filter filter, int64_t y,
                   float* line) {
  HWY_DYNAMIC_DISPATCH(resample_down)(pixels, stride, count, filter, y, line);
}

HWY_EXPORT(resample_yuv_across);
int64_t resample_yuv_across(const YuvLines& lines, Filter filter, const ColourTransform& colour,
                            int64_t width, const std::array<float*, 3>& out) {
  return HWY_DYNAMIC_DISPATCH(resample_yuv_across)(lines, filter, colour, width, out);
}

HWY_EXPORT(resample_across);
void resample_across(const float* line, int64_t step, Filter filter, const ColourTransform& colour,
                     int64_t width, const Channels& out) {
  HWY_DYNAMIC_DISPATCH(resample_across)(line, step, filter, colour, width, out);
}

}  // namespace offramp::kernels
#endif
