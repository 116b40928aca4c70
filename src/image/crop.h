#pragma once

#include <functional>
#include <span>
#include <vector>

#include "offramp/box.h"
#include "offramp/frame.h"

namespace offramp {

inline Box whole(Size size) {
  return {0, 0, static_cast<float>(size.width), static_cast<float>(size.height)};
}

/// Gives `detect` a view of each region, or of the whole frame if there are none, and moves its boxes into
/// the frame's pixels. A region grows to whole samples of every plane.
std::vector<Detection> detect_in_crops(
    const FrameView& frame, std::span<const Box> regions,
    const std::function<std::vector<Detection>(const FrameView& crop)>& detect);

/// The size that a crop gets when its frame is resized to `resized`.
Size at_scale_of(Size crop, Size frame, Size resized);

}  // namespace offramp
