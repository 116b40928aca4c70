#include "image/resample.h"

#include <algorithm>
#include <cmath>
#include <vector>

#include "offramp/error.h"

namespace offramp {
namespace {

double filter_weight(Interpolation interpolation, double distance) {
  const double x = std::abs(distance);
  if (interpolation != Interpolation::bicubic) return std::max(0.0, 1 - x);
  if (x < 1) return (1.5 * x - 2.5) * x * x + 1;  // Keys' cubic with a = -0.5.
  return x < 2 ? ((-0.5 * x + 2.5) * x - 4) * x + 2 : 0;
}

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

Resampler::Axis::Axis(int samples, double extent, int resized, int cropped, Interpolation interpolation)
    : first_(cropped) {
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

Resampler::Resampler(const FrameView& frame, const Resampling& resampling, const Normalisation& normalisation)
    : frame_((frame.check(), frame)),
      width_(resampling.cropped.width),
      across_(frame.size.width, frame.size.width, resampling.resized.width, width_, resampling.interpolation),
      down_(frame.size.height, frame.size.height, resampling.resized.height, resampling.cropped.height,
            resampling.interpolation),
      chroma_down_(frame.plane_size(1).height, frame.size.height / 2.0, resampling.resized.height,
                   frame.plane_count() > 1 ? resampling.cropped.height : 0, resampling.interpolation),
      colour_(colour_transform(frame, normalisation)),
      step_(frame.plane_count() > 1 ? 3 : frame.bytes_per_pixel(0)),
      line_(frame.size.width * step_ + kernels::kLinePadding),
      planes_(frame.plane_count() > 1 ? 3 * (frame.size.width + kernels::kLinePadding) : 0) {}

void Resampler::line(int64_t y, const std::array<float*, 3>& out, int64_t step) {
  const auto blend_down = [&](int plane, float* to) {
    kernels::resample_down(frame_.planes[plane].data, frame_.planes[plane].stride,
                           int64_t{frame_.plane_size(plane).width} * frame_.bytes_per_pixel(plane),
                           (plane == 0 ? down_ : chroma_down_).filter(), y, to);
  };
  kernels::Filter filter = across_.filter();
  int64_t done = 0;
  if (planes_.empty()) {
    blend_down(0, line_.data());
  } else {
    const size_t plane_size = planes_.size() / 3;
    for (int plane = 0; plane < frame_.plane_count(); ++plane)
      blend_down(plane, &planes_[plane * plane_size]);
    const float* const u = &planes_[plane_size];
    const kernels::YuvLines lines{planes_.data(), u,
                                  u + (frame_.format == PixelFormat::nv12 ? 1 : plane_size),
                                  frame_.bytes_per_pixel(1)};
    if (step == 1 && filter.taps == 2)
      done = kernels::resample_yuv_across(lines, filter, colour_, width_, out);
    if (done == width_) return;
    float* const line = line_.data();
    for (int64_t x = filter.first[done]; x < frame_.size.width; ++x) {
      line[3 * x] = lines.luma[x];
      line[3 * x + 1] = lines.u[x / 2 * lines.chroma_step];
      line[3 * x + 2] = lines.v[x / 2 * lines.chroma_step];
    }
  }
  filter = {filter.first + done, filter.weights + done * filter.taps, filter.taps};
  kernels::resample_across(line_.data(), step_, filter, colour_, width_ - done,
                           {{out[0] + done, out[1] + done, out[2] + done}, step});
}

void copy_pixels(const FrameView& frame, PixelFormat order, uint8_t* out) {
  if (order != PixelFormat::rgb && order != PixelFormat::bgr)
    throw InputError("pixels are copied as RGB or BGR");
  Resampler resampler(frame, {frame.size, frame.size}, kZeroTo255);
  const int64_t width = frame.size.width;
  std::vector<float> levels(3 * width);
  const float* const first = &levels[order == PixelFormat::rgb ? 0 : 2 * width];
  const float* const second = &levels[width];
  const float* const third = &levels[order == PixelFormat::rgb ? 2 * width : 0];
  // NOLINTNEXTLINE(bugprone-incorrect-roundings): it is never negative, and this vectorises.
  const auto to_byte = [](float level) { return static_cast<uint8_t>(level + 0.5F); };
  for (int y = 0; y < frame.size.height; ++y) {
    resampler.line(y, {levels.data(), &levels[width], &levels[2 * width]}, 1);
    for (int64_t x = 0; x < width; ++x, out += 3) {
      out[0] = to_byte(first[x]);
      out[1] = to_byte(second[x]);
      out[2] = to_byte(third[x]);
    }
  }
}

Picture to_rgb(const FrameView& frame) {
  frame.check();
  const std::shared_ptr<uint8_t[]> bytes(new uint8_t[size_t{3} * frame.size.width * frame.size.height]);
  copy_pixels(frame, PixelFormat::rgb, bytes.get());
  return {FrameView::packed(bytes.get(), frame.size), bytes};
}

}  // namespace offramp
