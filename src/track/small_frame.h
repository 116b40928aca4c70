#pragma once

#include "offramp/frame.h"
#include "track/grey.h"

namespace offramp {

/// A small frame's planes are padded to whole cells of this many pixels a side.
inline constexpr int kCell = 8;

/// All that the tracker and the first exit see of a frame.
struct SmallFrame {
  /// 1080p shrinks by four, which leaves a person 20 px tall a few pixels.
  static constexpr int kMostPixels = 130000;

  explicit SmallFrame(const FrameView& frame);

  // Boxes from the frame's pixels to those of `luma`, and back.
  Box shrunk(const Box& box) const;
  Box enlarged(const Box& box) const { return box.scaled(factor, factor); }

  int factor;  ///< The frame's pixels to one of `luma`, each way.
  Box bounds;  ///< The frame, in the pixels of `luma`.
  Grey luma;
  Grey blue, red;  ///< Colour differences, at half the size of `luma`.
};

/// From the small frame's pixels.
inline Box in_cells(const Box& box) { return box.scaled(1.0F / kCell, 1.0F / kCell); }

}  // namespace offramp
