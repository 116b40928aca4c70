#pragma once

#include <vector>

#include "offramp/box.h"

namespace offramp {

/// Suppresses overlaps within each `class_id`, and keeps the best `most` of what is left.
std::vector<Detection> suppress_by_class(const std::vector<Detection>& candidates, float iou_threshold,
                                         size_t most);

}  // namespace offramp
