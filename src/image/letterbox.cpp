#include "image/letterbox.h"

namespace offramp {

Box Placement::to_picture(const Box& box, Size picture) const {
  return box.moved(-left, -top)
      .scaled(static_cast<float>(picture.width) / static_cast<float>(resized.width),
              static_cast<float>(picture.height) / static_cast<float>(resized.height));
}

void letterbox(const FrameView& picture, const Placement& placement, const PixelEncoding& encoding,
               float* out) {
  constexpr float kPadding = 114.0F / 255;
  const auto [input, resized, left, top] = placement;
  const int64_t width = input.width, plane_size = width * input.height;
  Resampler resampler(picture, {resized, resized, encoding.interpolation}, encoding.normalisation);
  for (int y = 0; y < input.height; ++y) {
    const bool shows_picture = y >= top && y < top + resized.height;
    std::array<float*, 3> starts{};
    for (int channel = 0; channel < 3; ++channel) {
      float* const line = out + (encoding.bgr ? 2 - channel : channel) * plane_size + y * width;
      const float padding =
          (kPadding - encoding.normalisation.mean[channel]) / encoding.normalisation.deviation[channel];
      starts[channel] = std::fill_n(line, left, padding);
      std::fill(starts[channel] + (shows_picture ? resized.width : 0), line + width, padding);
    }
    if (shows_picture) resampler.line(y - top, starts, 1);
  }
}

}  // namespace offramp
