#include "track/silhouette.h"

namespace offramp {

Silhouette::Silhouette(const Grey& foreground, const Box& box) {
  constexpr int kMargin = 4, kSide = kPatchSide + 2 * kMargin;
  constexpr float kFull = 16;  // A difference of this many grey levels is surely foreground.
  using Window = Eigen::Array<float, kSide, kSide, Eigen::RowMajor>;
  const Window window =
      (resample(foreground, box.grown(static_cast<float>(kSide) / kPatchSide), kSide) / kFull).min(1);
  mask = window.block<kPatchSide, kPatchSide>(kMargin, kMargin);
  inside = mask.mean();
  around = (window.sum() - mask.sum()) / (kSide * kSide - kPatchSide * kPatchSide);
}

}  // namespace offramp
