#include "image/reduce.h"

#include <algorithm>
#include <vector>

namespace offramp {
namespace {

constexpr int kShift = 7, kOne = 1 << kShift;

/// The first of the two samples that a new one lies between, and the weight of the second.
struct Tap {
  int first, weight;
};

Tap tap_of(int index, int from, int to) {
  const double place = std::clamp((index + 0.5) * from / to - 0.5, 0.0, from - 1.0);
  const int first = static_cast<int>(place);
  return {first, static_cast<int>((place - first) * kOne)};
}

void reduce_plane(const Plane& plane, Size from, Size to, int channels, uint8_t* __restrict out) {
  std::vector<Tap> taps;
  taps.reserve(static_cast<size_t>(to.width) * channels);
  for (int x = 0; x < to.width; ++x) {
    const Tap tap = tap_of(x, from.width, to.width);
    for (int channel = 0; channel < channels; ++channel)
      taps.push_back({tap.first * channels + channel, tap.weight});
  }
  const int count = from.width * channels;
  std::vector<uint16_t> blended(count + channels);
  for (int y = 0; y < to.height; ++y) {
    const auto [row, weight] = tap_of(y, from.height, to.height);
    const uint8_t* const above = plane.data + row * plane.stride;
    const uint8_t* const below = weight > 0 ? above + plane.stride : above;
    uint16_t* const __restrict line = blended.data();
    for (int i = 0; i < count; ++i) line[i] = above[i] * (kOne - weight) + below[i] * weight;
    for (const Tap& tap : taps) {
      const int sum = line[tap.first] * (kOne - tap.weight) + line[tap.first + channels] * tap.weight;
      *out++ = (sum + kOne * kOne / 2) >> (2 * kShift);
    }
  }
}

}  // namespace

Picture reduced(const FrameView& frame, Size size) {
  FrameView view = frame;
  view.size = size;
  const auto stride_of = [&](int plane) {
    return std::ptrdiff_t{view.plane_size(plane).width} * view.bytes_per_pixel(plane);
  };
  std::array<std::ptrdiff_t, 4> starts{};
  for (int plane = 0; plane < view.plane_count(); ++plane)
    starts[plane + 1] = starts[plane] + stride_of(plane) * view.plane_size(plane).height;
  const auto bytes = std::make_shared<std::vector<uint8_t>>(starts[view.plane_count()]);
  for (int plane = 0; plane < view.plane_count(); ++plane) {
    uint8_t* const out = bytes->data() + starts[plane];
    reduce_plane(frame.planes[plane], frame.plane_size(plane), view.plane_size(plane),
                 view.bytes_per_pixel(plane), out);
    view.planes[plane] = {out, stride_of(plane)};
  }
  return {view, bytes};
}

}  // namespace offramp
