#include "image/crop.h"

#include <cmath>

#include "offramp/error.h"

namespace offramp {

std::vector<Detection> detect_in_crops(
    const FrameView& frame, std::span<const Box> regions,
    const std::function<std::vector<Detection>(const FrameView&)>& detect) {
  frame.check();
  if (regions.empty()) return detect(frame);
  std::vector<Detection> boxes;
  const int sample = frame.plane_count() > 1 ? 2 : 1;
  for (const Box& region : regions) {
    if (!std::isfinite(region.x1 + region.y1 + region.x2 + region.y2))
      throw InputError("a region is not finite");
    const Box inside = region.intersection(whole(frame.size));
    if (inside.area() == 0) continue;
    const int left = static_cast<int>(inside.x1) / sample * sample,
              top = static_cast<int>(inside.y1) / sample * sample;
    FrameView crop = frame;
    crop.size = {static_cast<int>(std::ceil(inside.x2)) - left, static_cast<int>(std::ceil(inside.y2)) - top};
    for (int plane = 0; plane < frame.plane_count(); ++plane) {
      const int step = plane == 0 ? 1 : sample;
      crop.planes[plane].data +=
          top / step * frame.planes[plane].stride + left / step * frame.bytes_per_pixel(plane);
    }
    for (Detection& found : detect(crop)) {
      found.box = found.box.intersection(whole(crop.size)).moved(left, top);
      if (found.box.area() > 0) boxes.push_back(std::move(found));
    }
  }
  return boxes;
}

Size at_scale_of(Size crop, Size frame, Size resized) {
  const auto side = [](int64_t part, int64_t all, int64_t scaled) {
    return std::max(1, static_cast<int>((part * scaled + all / 2) / all));
  };
  return {side(crop.width, frame.width, resized.width), side(crop.height, frame.height, resized.height)};
}

}  // namespace offramp
