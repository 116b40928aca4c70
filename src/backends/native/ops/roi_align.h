#pragma once

#include "offramp/detection_ops.h"

namespace offramp {

struct PyramidRegion {
  int level;
  Box box;  ///< In that level's cells, and within its map.
};

/// [regions, size * size * channels]: RoIAlign from the channels-last levels of one image, on their device.
at::Tensor align_regions(std::span<const at::Tensor> levels, std::span<const PyramidRegion> regions,
                         int size);

}  // namespace offramp
