#pragma once

#include <vector>

#include "track/small_frame.h"

namespace offramp {

/// The part of a frame in which objects count.
class Mask {
 public:
  /// All of it.
  Mask() = default;
  /// Where `mask`, stretched over the frame, is nearer its brightest than black. All of it, for no picture.
  explicit Mask(const Picture& mask);

  /// Drops the boxes whose centres lie outside.
  void filter(std::vector<Detection>& boxes, Size frame) const;
  /// 1 for each cell of `frame` that reaches into the mask, and 0 for the others.
  Floats cells(const SmallFrame& frame) const;

 private:
  /// `part` is in shares of the frame's width and height.
  bool touches(const Box& part) const;

  Grey inside_;
};

}  // namespace offramp
