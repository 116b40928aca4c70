#pragma once

#include <span>

#include "backends/native/nets/teem.h"
#include "train/native/feature_cache.h"
#include "train/native/pair_sampler.h"

namespace offramp {

struct PairSet {
  std::span<const CachedClip> clips;
  std::span<const FramePair> pairs;

  const CachedFrame& current(const FramePair& pair) const { return clips[pair.clip].frames[pair.current]; }
  const CachedFrame& reference(const FramePair& pair) const {
    return clips[pair.clip].frames[pair.reference];
  }
  /// [pairs], true where the scenery changed.
  at::Tensor changed() const;
};

/// Trains the TEEM after one stage, and returns its tensors.
TensorMap fit_teem(const PairSet& training, int stage, const TrainGateOptions& options);

/// [pairs]: the "changed" logit less the "unchanged" one, as the gate will compute it.
at::Tensor teem_margins(const TensorMap& teem, const PairSet& set, int stage, const Progress& progress);

}  // namespace offramp
