#include "track/small_frame.h"

#include <cmath>
#include <vector>

namespace offramp {
namespace {

/// Sums blocks of a plane's pixels, a line of blocks at a time. Large blocks are sampled.
class BlockSums {
 public:
  BlockSums(const FrameView& frame, int plane, int factor)
      : plane_(frame.planes[plane]),
        size_(frame.plane_size(plane)),
        bytes_(frame.bytes_per_pixel(plane)),
        factor_(factor),
        taps_(std::min(factor, 4)),
        columns_(static_cast<size_t>(size_.width + factor) * bytes_),
        blocks_(columns_.size()) {}

  int width() const { return (size_.width + factor_ - 1) / factor_; }
  int step() const { return factor_ * bytes_; }
  int pixels() const { return taps_ * taps_; }

  /// Block `x` has its channels from element `x * step()`.
  const uint16_t* line(int y) {
    const int count = size_.width * bytes_;
    uint16_t* const columns = columns_.data();
    uint16_t* const blocks = blocks_.data();
    std::fill_n(columns, count, 0);
    for (int tap = 0; tap < taps_; ++tap) {
      const uint8_t* const row =
          plane_.data + std::min(y * factor_ + offset(tap), size_.height - 1) * plane_.stride;
#pragma omp simd
      for (int i = 0; i < count; ++i) columns[i] += row[i];
    }
    if (taps_ == 1) return columns;
    for (size_t i = count; i < columns_.size(); ++i) columns[i] = columns[i - bytes_];
    std::copy_n(columns, count, blocks);
    for (int tap = 1; tap < taps_; ++tap) {
      const uint16_t* const right = columns + offset(tap) * bytes_;
#pragma omp simd
      for (int i = 0; i < count; ++i) blocks[i] += right[i];
    }
    return blocks;
  }

 private:
  int offset(int tap) const { return tap * factor_ / taps_; }

  Plane plane_;
  Size size_;
  int bytes_, factor_, taps_;
  std::vector<uint16_t> columns_, blocks_;
};

constexpr int kOne = 1 << 16;

void pad_line(Grey& plane, int y, int width) {
  plane.row(y).tail(plane.cols() - width) = plane(y, width - 1);
}

/// Every `step`th value. The usual steps get loops of their own, which the compiler can vectorise.
template <int kStep = 4>
void pick(const uint16_t* __restrict from, int step, int count, uint16_t* __restrict to) {
  if (kStep > 0 && step != kStep) return pick<std::max(kStep - 2, 0)>(from, step, count, to);
  for (int x = 0; x < count; ++x) to[x] = from[x * (kStep > 0 ? kStep : step)];
}

/// `expand` takes video's 16 to 235 to the full range.
void shrink_channel(const FrameView& frame, int plane, int channel, int factor, bool expand, Grey& out) {
  BlockSums sums(frame, plane, factor);
  const int width = std::min(sums.width(), static_cast<int>(out.cols()));
  const int step = sums.step();
  const auto black = static_cast<uint16_t>(expand ? 16 * sums.pixels() : 0);
  // All in 16 bits, which vectorises best. Sums stay under 2^12; the product is twice the level, for
  // rounding.
  constexpr int kHeadroom = 8;
  const auto scale =
      static_cast<int16_t>(std::lround((expand ? 255.0 / 219 : 1.0) * 2 * kOne / kHeadroom / sums.pixels()));
  std::vector<uint16_t> picked(width);
  for (int y = 0; y < out.rows(); ++y) {
    const uint16_t* line = sums.line(y) + channel;
    if (step > 1) {
      pick(line, step, width, picked.data());
      line = picked.data();
    }
    uint8_t* const pixels = &out(y, 0);
#pragma omp simd
    for (int x = 0; x < width; ++x) {
      const auto raised = static_cast<int16_t>(line[x] - black);
      const auto scaled = static_cast<int16_t>((static_cast<int16_t>(raised * kHeadroom) * scale) >> 16);
      const auto level = static_cast<int16_t>((scaled + 1) >> 1);
      const int16_t lit = level > 0 ? level : 0;
      pixels[x] = static_cast<uint8_t>(lit < 255 ? lit : 255);
    }
    pad_line(out, y, width);
  }
}

void shrink_colour(const FrameView& frame, SmallFrame& small) {
  BlockSums sums(frame, 0, small.factor);
  const int red = frame.format == PixelFormat::bgr || frame.format == PixelFormat::bgrx ? 2 : 0;
  const int blue = 2 - red;
  const int width = sums.width();
  const int step = sums.step();
  // ITU-R BT.601, as in video.
  const auto weight = [&](float share) { return static_cast<int>(share * kOne) / sums.pixels(); };
  const int from_red = weight(0.299F), from_green = weight(0.587F), from_blue = weight(0.114F);
  const int to_blue = weight(0.495F), to_red = weight(0.627F);
  for (int y = 0; y < small.luma.rows(); ++y) {
    const uint16_t* const line = sums.line(y);
    uint8_t* const luma = &small.luma(y, 0);
    for (int x = 0; x < width; ++x) {
      const uint16_t* const sum = line + x * step;
      luma[x] = (sum[red] * from_red + sum[1] * from_green + sum[blue] * from_blue + kOne / 2) >> 16;
    }
    pad_line(small.luma, y, width);
    if (y % 2 != 0) continue;
    uint8_t* const blues = &small.blue(y / 2, 0);
    uint8_t* const reds = &small.red(y / 2, 0);
    for (int x = 0; x < width; x += 2) {
      const int grey = luma[x] * sums.pixels();
      blues[x / 2] = 128 + (((line[x * step + blue] - grey) * to_blue) >> 16);
      reds[x / 2] = 128 + (((line[x * step + red] - grey) * to_red) >> 16);
    }
    pad_line(small.blue, y / 2, (width + 1) / 2);
    pad_line(small.red, y / 2, (width + 1) / 2);
  }
}

}  // namespace

SmallFrame::SmallFrame(const FrameView& frame) {
  frame.check();
  const auto [width, height] = frame.size;
  factor = static_cast<int>(std::ceil(std::sqrt(static_cast<double>(width) * height / kMostPixels)));
  bounds = {0, 0, static_cast<float>(width) / static_cast<float>(factor),
            static_cast<float>(height) / static_cast<float>(factor)};
  const auto padded = [&](int length) { return (length + factor * kCell - 1) / (factor * kCell) * kCell; };
  luma.resize(padded(height), padded(width));
  blue = red = Grey::Constant(luma.rows() / 2, luma.cols() / 2, 128);
  const bool video = frame.plane_count() > 1;
  if (!video && frame.format != PixelFormat::grey) {
    shrink_colour(frame, *this);
    return;
  }
  shrink_channel(frame, 0, 0, factor, video && !frame.full_range, luma);
  if (!video) return;
  const bool interleaved = frame.format == PixelFormat::nv12;
  shrink_channel(frame, 1, 0, factor, false, blue);
  shrink_channel(frame, interleaved ? 1 : 2, interleaved ? 1 : 0, factor, false, red);
}

Box SmallFrame::shrunk(const Box& box) const {
  constexpr float kLeastSide = 0.25F;  // Smaller boxes have no picture to follow.
  const Box small = box.scaled(1.0F / factor, 1.0F / factor);
  return small.joined(Box{0, 0, kLeastSide, kLeastSide}.moved(small.x1, small.y1));
}

}  // namespace offramp
