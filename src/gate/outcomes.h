#pragma once

#include "gate/lookout.h"

namespace offramp {

/// What the tiny TEEM should have said of the cues that `lookout` has just taken, which are of `frame`.
Chances true_outcomes(const Lookout& lookout, const Timeline& reference, size_t frame);

}  // namespace offramp
