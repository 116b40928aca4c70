#pragma once

#include <span>

#include "train/native/feature_cache.h"

namespace offramp {

/// Two linear readings of one stage's features, fitted by ridge regression.
struct ObjectProbe {
  /// [C]. Reads a map that peaks at each object's centre and falls off over its extent. How much that map
  /// changes between two frames follows 1 - IoU, whatever the object's size.
  at::Tensor centres;
  /// [C]. Reads about 1 everywhere, and so recovers the attention from attention * Z.
  at::Tensor unit;
  at::Tensor mean;  ///< [C]
  double spread;    ///< The typical distance of a feature vector from the mean.
};

ObjectProbe fit_object_probe(std::span<const CachedClip> clips, int stage, const Progress& progress);

}  // namespace offramp
