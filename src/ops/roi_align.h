#pragma once

#include "offramp/detection_ops.h"
#include "ops/kernels/map.h"

namespace offramp {

/// Writes one box's [size][size][channels] values, on the calling thread.
void align_roi(const kernels::InputMap& map, const Box& box, const RoiAlignOptions& options, float* out);

}  // namespace offramp
