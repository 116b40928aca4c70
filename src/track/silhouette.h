#pragma once

#include "track/patch.h"

namespace offramp {

/// How the foreground lies in and around a box.
struct Silhouette {
  static constexpr int kBands = 7;

  Silhouette() = default;
  Silhouette(const Grey& foreground, const Box& box);

  /// `box`, moved and stretched a little toward showing this silhouette as it showed `first`.
  Box fitted(const Box& box, const Silhouette& first) const;

  float inside = 0, around = 0;               ///< The shares that are foreground.
  Eigen::Array2f centre{0, 0}, spread{0, 0};  ///< In sides of the box.
  Patch mask = Patch::Zero();
  /// For each edge, the foreground's share in strips along it, from well outside the box to its centre.
  Eigen::Array<float, kBands, 4> bands = Eigen::Array<float, kBands, 4>::Zero();
};

}  // namespace offramp
