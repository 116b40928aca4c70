#pragma once

#include <cstdint>

namespace offramp {

/// Number `index` of the SplitMix64 sequence for `seed`, in [0, 1). It has no state to save, and is the
/// same on every platform.
constexpr double chance(uint64_t seed, uint64_t index) {
  uint64_t bits = seed * 0xD1342543DE82EF95 + (index + 1) * 0x9E3779B97F4A7C15;
  bits = (bits ^ (bits >> 30)) * 0xBF58476D1CE4E5B9;
  bits = (bits ^ (bits >> 27)) * 0x94D049BB133111EB;
  return static_cast<double>((bits ^ (bits >> 31)) >> 11) * 0x1p-53;
}

}  // namespace offramp
