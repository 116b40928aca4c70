#pragma once

#include "track/motion_frame.h"

namespace offramp {

/// An object's mean brightness and colour differences, in bands from top to bottom.
using Appearance = Eigen::Array<float, 3, 4>;

/// It goes by the foreground in the middle of `box`, or else by all of that middle, and takes the exposure
/// out.
Appearance appearance_of(const MotionFrame& frame, const Box& box, bool by_foreground = true);

/// About 1 between two views of one person, and 3 between two people.
float difference(const Appearance& a, const Appearance& b);

}  // namespace offramp
