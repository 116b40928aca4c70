#include "train/native/pair_sampler.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <numeric>
#include <random>
#include <set>

namespace offramp {

int motion_bin(float motion) {
  return std::clamp(static_cast<int>(motion * kMotionBins), 0, kMotionBins - 1);
}

std::vector<FramePair> sample_pairs(
    std::span<const int> clip_lengths, int count, uint64_t seed,
    const std::function<float(int clip, int reference, int current)>& motion) {
  constexpr int64_t kTriesPerPair = 100;
  constexpr double kIntervalStep = 1.25;
  std::mt19937_64 random(seed);
  const auto below = [&](size_t limit) { return static_cast<int>(random() % limit); };
  std::array<int, kMotionBins> room{};
  for (int place = 0; place < count; ++place) ++room[place % kMotionBins];
  std::vector<double> intervals(clip_lengths.size(), 2);
  std::set<std::array<int, 3>> taken;
  std::vector<FramePair> pairs;

  for (int64_t tries = 0; tries < kTriesPerPair * count && std::ssize(pairs) < count && !intervals.empty();
       ++tries) {
    // Every clip is as likely as any other, so a short one is sampled more often per frame.
    const int clip = below(clip_lengths.size());
    const int length = clip_lengths[clip];
    if (length < 2) continue;
    const int interval = std::min(length - 1, 1 + below(std::lround(2 * intervals[clip])));
    const int first = below(length - interval);
    FramePair pair{clip, first, first + interval, motion(clip, first, first + interval)};
    const int bin = motion_bin(pair.motion);
    if (room[bin] > 0 && taken.insert({clip, pair.reference, pair.current}).second) {
      --room[bin];
      if (below(2) == 0) std::swap(pair.reference, pair.current);  // Backwards, an arrival is a departure.
      pairs.push_back(pair);
    }
    const int room_below = std::reduce(room.begin(), room.begin() + bin);
    const int room_above = std::reduce(room.begin() + bin + 1, room.end());
    if (room_below + room_above == 0) continue;
    const bool longer = below(room_below + room_above) < room_above;
    intervals[clip] =
        std::clamp<double>(intervals[clip] * (longer ? kIntervalStep : 1 / kIntervalStep), 0.5, length / 2.0);
  }
  std::shuffle(pairs.begin(), pairs.end(), random);
  return pairs;
}

}  // namespace offramp
