#pragma once

#include "track/grey.h"

namespace offramp {

/// What a box shows, at one small size whatever the box's own.
inline constexpr int kPatchSide = 16;
using Patch = Eigen::Array<float, kPatchSide, kPatchSide, Eigen::RowMajor>;

inline Patch patch_of(const Grey& picture, const Box& box) { return resample(picture, box, kPatchSide); }

/// The weighted mean difference, in grey levels. Large differences count no more than moderate ones.
float mismatch(const Patch& a, const Patch& b, const Patch& weights);

/// The weighted mean distance from the weighted mean.
float contrast(const Patch& patch, const Patch& weights);

/// The place most like `patch` within `reach` of its samples from `guess`. Going that far costs `reluctance`
/// grey levels of mismatch.
Box search(const Grey& picture, const Patch& patch, const Patch& weights, const Box& guess, int reach,
           float reluctance);

/// One Gauss-Newton step from `box`, which shows `seen`, toward the place that shows `patch`.
Box refine(const Patch& patch, const Patch& seen, const Patch& weights, const Box& box, bool with_scale);

}  // namespace offramp
