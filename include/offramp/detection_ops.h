#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "offramp/box.h"

namespace at {
class Tensor;
}

// Faster R-CNN's two operators, as torchvision defines them.
namespace offramp {

/// Non-maximum suppression: the indices of the boxes that no better box overlaps by more than
/// `iou_threshold`, best first.
std::vector<int64_t> nms(std::span<const Box> boxes, std::span<const float> scores, float iou_threshold);

struct RoiAlignOptions {
  int size = 7;          ///< Of the square output.
  float scale = 1;       ///< From the boxes' pixels to the map's cells.
  int samples = 2;       ///< Along each side of an output cell; 0 for as many as it has map cells.
  bool aligned = false;  ///< Whether a cell's value lies at its centre rather than its corner.
};

/// From one [1, C, H, W] map to [boxes, C, size, size].
at::Tensor roi_align(const at::Tensor& maps, std::span<const Box> boxes, const RoiAlignOptions& options = {});

}  // namespace offramp
