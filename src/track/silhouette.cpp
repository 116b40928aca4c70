#include "track/silhouette.h"

#include <cmath>

namespace offramp {

Silhouette::Silhouette(const Grey& foreground, const Box& box) {
  constexpr int kMargin = 6, kSide = kPatchSide + 2 * kMargin;
  constexpr float kFull = 16;  // A difference of this many grey levels is surely foreground.
  using Window = Eigen::Array<float, kSide, kSide, Eigen::RowMajor>;
  const Window window =
      (resample(foreground, box.grown(static_cast<float>(kSide) / kPatchSide), kSide) / kFull).min(1);
  mask = window.block<kPatchSide, kPatchSide>(kMargin, kMargin);
  inside = mask.mean();
  around = (window.sum() - mask.sum()) / (kSide * kSide - kPatchSide * kPatchSide);
  const Eigen::Array<float, kSide, 1> strips[] = {
      window.middleRows<kPatchSide>(kMargin).colwise().mean().transpose(),
      window.middleCols<kPatchSide>(kMargin).rowwise().mean()};
  for (int edge = 0; edge < 4; ++edge) {
    for (int band = 0; band < kBands; ++band) {
      bands(band, edge) = std::sqrt(
          std::max(strips[edge % 2].segment<2>(edge < 2 ? 2 * band : kSide - 2 - 2 * band).mean(), 0.0F));
    }
  }
  constexpr float kEnd = (kSide - 1.0F) / 2 / kPatchSide;
  const Eigen::Array<float, kSide, 1> place = Eigen::Array<float, kSide, 1>::LinSpaced(-kEnd, kEnd);
  const Eigen::Array<float, kSide, 1> profiles[] = {window.colwise().sum().transpose() + 0.05F,
                                                    window.rowwise().sum() + 0.05F};
  for (int axis = 0; axis < 2; ++axis) {
    centre[axis] = (profiles[axis] * place).sum() / profiles[axis].sum();
    spread[axis] = std::sqrt((profiles[axis] * (place - centre[axis]).square()).sum() / profiles[axis].sum());
  }
}

Box Silhouette::fitted(const Box& box, const Silhouette& first) const {
  constexpr float kFaint = 0.15F, kClear = 0.2F, kRate = 0.2F;
  if (first.inside <= kFaint) return box;
  // Foreground around the box is another object's, or a shadow.
  const float trust =
      std::max(0.0F, 1 - 3 * std::max(first.around, around)) * std::min(1.0F, inside / kClear);
  const Eigen::Array2f pull = (centre - first.centre) * trust * kRate;
  const Eigen::Array2f growth = (spread / first.spread - 1) * trust * kRate / 2;
  return box_of(edges_of(box) +
                Edges(growth[0] - pull[0], growth[1] - pull[1], growth[0] + pull[0], growth[1] + pull[1]) *
                    outward(box));
}

}  // namespace offramp
