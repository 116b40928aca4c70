#pragma once

#include "image/letterbox.h"
#include "offramp/model_interfaces.h"

namespace offramp {

/// How a detector's own library fits a frame into its input.
struct InputGeometry {
  enum class Fit {
    centred,     ///< As large as fits into `size`, with padding all round.
    top_left,    ///< The same, with padding to the right and below.
    stretched,   ///< To `size`, whatever its shape.
    short_side,  ///< Scaled until its short side is `size.height` or its long side `size.width`.
  };

  Fit fit = Fit::centred;
  Size size{640, 640};
  int stride = 32;     ///< The sides of a padded or stretched input are multiples of it.
  bool fixed = false;  ///< The input is always `size`.

  /// `short_side` is 0 for the model's own.
  Placement place(Size frame, int short_side) const;
  /// A part of that frame, at the same scale. The input `shrinks` with it, or else is padded to its usual
  /// size.
  Placement place_crop(Size crop, Size frame, int short_side, bool shrinks) const;
  RegionGrid grid(Size frame, int short_side) const;
};

}  // namespace offramp
