#pragma once

#include <span>
#include <vector>

#include "offramp/frame.h"
#include "track/grey.h"

namespace offramp {

/// All that the tracker and the first exit see of a frame.
struct SmallFrame {
  /// 1080p shrinks by four, which leaves a person 20 px tall a few pixels.
  static constexpr int kMostPixels = 130000;
  /// The planes are padded to whole cells of this many pixels a side.
  static constexpr int kCell = 8;

  explicit SmallFrame(const FrameView& frame);

  // Boxes from the frame's pixels to those of `luma`, and back.
  std::vector<Detection> shrunk(std::span<const Detection> boxes) const;
  std::vector<Detection> enlarged(std::vector<Detection> boxes) const;

  int factor;  ///< The frame's pixels to one of `luma`, each way.
  Box bounds;  ///< The frame, in the pixels of `luma`.
  Grey luma;
  Grey blue, red;  ///< Colour differences, at half the size of `luma`.
};

}  // namespace offramp
