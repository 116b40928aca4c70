#pragma once

#include "offramp/frame.h"

namespace offramp {

/// A copy of this size, which is no larger, in the same format, sampled bilinearly as the YOLOs' own
/// preprocessing does.
Picture reduced(const FrameView& frame, Size size);

}  // namespace offramp
