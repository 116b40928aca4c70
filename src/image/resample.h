#pragma once

#include <array>

#include "offramp/frame.h"

namespace offramp {

/// The first two are antialiased, as in Pillow; torchvision's detectors use the last.
enum class Interpolation { bilinear, bicubic, aliased_bilinear };

/// Of RGB values that run from 0 to 1.
struct Normalisation {
  std::array<float, 3> mean{0.485F, 0.456F, 0.406F};
  std::array<float, 3> deviation{0.229F, 0.224F, 0.225F};
};

/// Resize the whole picture to `resized`, then keep the central `cropped` part.
struct Resampling {
  Size resized;
  Size cropped;
  Interpolation interpolation = Interpolation::bilinear;
};

/// Scales the short side to `short_side`, rounding the long side down as torchvision and transformers do.
Size scale_short_side(Size size, int short_side);

/// Converts, resizes, crops and normalises in one pass.
/// Writes [cropped.height][cropped.width][3] floats.
void preprocess(const FrameView& frame, const Resampling& resampling, const Normalisation& normalisation,
                float* out);

}  // namespace offramp
