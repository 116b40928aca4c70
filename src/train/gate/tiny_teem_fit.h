#pragma once

#include <span>

#include "train/gate/rollout.h"

namespace offramp {

/// Fits the networks, from random weights or gently from those of `start`. `pause` is called often, and may
/// throw.
TinyTeem fit_tiny_teem(std::span<const Examples> scenes, const TinyTeem* start, uint64_t seed,
                       const std::function<void()>& pause);

}  // namespace offramp
