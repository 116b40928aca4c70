#pragma once

#include "offramp/frame.h"

namespace offramp {

/// A smaller copy in the same format, sampled bilinearly as the YOLOs' own preprocessing does.
Picture reduced(const FrameView& frame, Size size);

}  // namespace offramp
