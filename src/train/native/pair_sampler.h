#pragma once

#include <cstdint>
#include <functional>
#include <span>
#include <vector>

namespace offramp {

struct FramePair {
  int clip;
  int reference, current;  ///< Positions among the clip's frames.
  float motion;
};

inline constexpr int kMotionBins = 10;

int motion_bin(float motion);

/// The TEEM paper's sampler: up to `count` distinct pairs in random order, balanced over ten bins of largest
/// motion. A bin that the footage cannot fill stays short.
std::vector<FramePair> sample_pairs(std::span<const int> clip_lengths, int count, uint64_t seed,
                                    const std::function<float(int clip, int reference, int current)>& motion);

}  // namespace offramp
