#include "image/resample.h"

#include <algorithm>
#include <cmath>
#include <vector>

#include "backends/native/ops/buffer.h"
#include "backends/native/ops/thread_scope.h"
#include "base/parallel.h"
#include "image/resample_kernels.h"

namespace offramp {
namespace {

double filter_weight(Interpolation interpolation, double distance) {
  const double x = std::abs(distance);
  if (interpolation != Interpolation::bicubic) return std::max(0.0, 1 - x);
  if (x < 1) return (1.5 * x - 2.5) * x * x + 1;  // Keys' cubic with a = -0.5.
  return x < 2 ? ((-0.5 * x + 2.5) * x - 4) * x + 2 : 0;
}

/// The weights along one axis.
class Axis {
 public:
  /// `extent` is the picture's length in samples: less than `samples` for the chroma of an odd size.
  Axis(int samples, double extent, int resized, int cropped, Interpolation interpolation) : first_(cropped) {
    const double step = extent / resized;
    const double stretch = interpolation == Interpolation::aliased_bilinear ? 1 : std::max(step, 1.0);
    const double reach = stretch * (interpolation == Interpolation::bicubic ? 2 : 1);
    const double skipped = std::nearbyint((resized - cropped) / 2.0);  // Ties go to even, as in torchvision.
    taps_ = std::min(samples, static_cast<int>(std::ceil(2 * reach)));
    weights_.resize(static_cast<size_t>(cropped) * taps_);
    for (int i = 0; i < cropped; ++i) {
      const double centre = (skipped + i + 0.5) * step - 0.5;
      first_[i] = std::clamp(static_cast<int>(std::floor(centre - reach)) + 1, 0, samples - taps_);
      float* const weights = &weights_[static_cast<size_t>(i) * taps_];
      float sum = 0;
      for (int tap = 0; tap < taps_; ++tap) {
        weights[tap] = static_cast<float>(filter_weight(interpolation, (first_[i] + tap - centre) / stretch));
        sum += weights[tap];
      }
      for (int tap = 0; tap < taps_; ++tap) weights[tap] /= sum;
    }
  }

  kernels::Filter filter() const { return {first_.data(), weights_.data(), taps_}; }

 private:
  std::vector<int> first_;
  std::vector<float> weights_;
  int taps_;
};

void set_yuv_to_rgb(const FrameView& frame, kernels::ColourTransform& colour) {
  // The shares of red and blue in luma, from ITU-R BT.601, BT.709 and BT.2020.
  constexpr float kShares[3][2] = {{0.299F, 0.114F}, {0.2126F, 0.0722F}, {0.2627F, 0.0593F}};
  const auto [red, blue] = kShares[static_cast<int>(frame.matrix)];
  const float green = 1 - red - blue;
  const float luma = frame.full_range ? 1 : 255.0F / 219;
  const float chroma = frame.full_range ? 2 : 2 * 255.0F / 224;
  const float black = frame.full_range ? 0 : 16;
  const float from_u[3] = {0, -chroma * (1 - blue) * blue / green, chroma * (1 - blue)};
  const float from_v[3] = {chroma * (1 - red), -chroma * (1 - red) * red / green, 0};
  for (int channel = 0; channel < 3; ++channel) {
    colour.mix[0][channel] = luma;
    colour.mix[1][channel] = from_u[channel];
    colour.mix[2][channel] = from_v[channel];
    colour.offset[channel] = -black * luma - 128 * (from_u[channel] + from_v[channel]);
  }
}

kernels::ColourTransform colour_transform(const FrameView& frame, const Normalisation& normalisation) {
  kernels::ColourTransform colour{};
  const bool reversed = frame.format == PixelFormat::bgr || frame.format == PixelFormat::bgrx;
  for (int channel = 0; channel < 3; ++channel) {
    const int sample = reversed ? 2 - channel : channel;
    colour.mix[frame.format == PixelFormat::grey ? 0 : sample][channel] = 1;
    colour.scale[channel] = 1 / (255 * normalisation.deviation[channel]);
    colour.shift[channel] = -normalisation.mean[channel] / normalisation.deviation[channel];
  }
  if (frame.plane_count() > 1) set_yuv_to_rgb(frame, colour);
  return colour;
}

}  // namespace

Size scale_short_side(Size size, int short_side) {
  const int64_t shorter = std::min(size.width, size.height);
  return {static_cast<int>(int64_t{size.width} * short_side / shorter),
          static_cast<int>(int64_t{size.height} * short_side / shorter)};
}

void preprocess(const FrameView& frame, const Resampling& resampling, const Normalisation& normalisation,
                float* out) {
  frame.check();
  const Size resized = resampling.resized;
  const Size cropped = resampling.cropped;
  const int width = frame.size.width;
  const int height = frame.size.height;
  const bool yuv = frame.plane_count() > 1;
  const Axis across(width, width, resized.width, cropped.width, resampling.interpolation);
  const Axis down(height, height, resized.height, cropped.height, resampling.interpolation);
  const Axis chroma_down = yuv ? Axis(frame.plane_size(1).height, height / 2.0, resized.height,
                                      cropped.height, resampling.interpolation)
                               : down;
  const kernels::ColourTransform colour = colour_transform(frame, normalisation);
  const int64_t step = yuv ? 3 : frame.bytes_per_pixel(0);
  const int64_t line_size = width * step + 4;
  const int64_t plane_size = width + 1;

  parallel_ranges(cropped.height, 32, [&](int64_t begin, int64_t end) {
    const Buffer scratch = borrow_floats(line_size + 3 * plane_size);
    float* const line = scratch.get();
    std::fill(line + width * step, line + line_size, 0.0F);
    const auto blend = [&](int plane, int64_t y, float* to) {
      kernels::resample_down(frame.planes[plane].data, frame.planes[plane].stride,
                             int64_t{frame.plane_size(plane).width} * frame.bytes_per_pixel(plane),
                             (plane == 0 ? down : chroma_down).filter(), y, to);
    };
    for (int64_t y = begin; y < end; ++y) {
      if (yuv) {
        float* const planes = line + line_size;
        for (int plane = 0; plane < frame.plane_count(); ++plane)
          blend(plane, y, planes + plane * plane_size);
        const int64_t chroma_step = frame.bytes_per_pixel(1);
        const float* const u = planes + plane_size;
        const float* const v = u + (frame.format == PixelFormat::nv12 ? 1 : plane_size);
        for (int64_t x = 0; x < width; ++x) {
          line[3 * x] = planes[x];
          line[3 * x + 1] = u[x / 2 * chroma_step];
          line[3 * x + 2] = v[x / 2 * chroma_step];
        }
      } else {
        blend(0, y, line);
      }
      kernels::resample_across(line, step, across.filter(), colour, cropped.width,
                               out + y * cropped.width * 3);
    }
  });
}

Picture to_rgb(const FrameView& frame) {
  frame.check();
  constexpr float kLevel = 1.0F / 255;
  const int64_t count = int64_t{3} * frame.size.width * frame.size.height;
  const Buffer levels = borrow_floats(count);
  const ThreadScope alone(1);  // It may be called from a detector that has threads of its own.
  preprocess(frame, {frame.size, frame.size}, {{0, 0, 0}, {kLevel, kLevel, kLevel}}, levels.get());
  const std::shared_ptr<uint8_t[]> bytes(new uint8_t[count]);
  std::transform(levels.get(), levels.get() + count, bytes.get(),
                 // NOLINTNEXTLINE(bugprone-incorrect-roundings): it is never negative, and this vectorises.
                 [](float level) { return static_cast<uint8_t>(level + 0.5F); });
  return {FrameView::packed(bytes.get(), frame.size), bytes};
}

}  // namespace offramp
