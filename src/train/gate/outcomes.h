#pragma once

#include "gate/tiny_teem.h"

namespace offramp {

/// What the tiny TEEM should have said of a frame, given the detector's boxes for every frame.
Chances true_outcomes(const FrameEvidence& evidence, const Timeline& reference);

}  // namespace offramp
