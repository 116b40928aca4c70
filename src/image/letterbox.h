#pragma once

#include "image/resample.h"
#include "offramp/box.h"

namespace offramp {

/// Where a resized picture lies in a model's input. The rest is padding.
struct Placement {
  Size input, resized;
  int left = 0, top = 0;

  /// From the input's pixels to those of the picture.
  Box to_picture(const Box& box, Size picture) const;
};

/// How a model wants its pixels.
struct PixelEncoding {
  Normalisation normalisation = kZeroToOne;
  Interpolation interpolation = Interpolation::aliased_bilinear;
  bool bgr = false;
};

/// Writes [3][height][width] floats straight from the picture's planes, with YOLO's grey around it.
void letterbox(const FrameView& picture, const Placement& placement, const PixelEncoding& encoding,
               float* out);

}  // namespace offramp
