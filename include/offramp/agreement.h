#pragma once

#include <span>
#include <vector>

#include "offramp/box.h"

// How well a gate's boxes agree with those of its detector run on every frame.
namespace offramp {

/// A gate must show the reference's boxes that score this much. It may show any of the others.
inline constexpr float kSureScore = 0.9F;
/// The reference holds the boxes that score this much.
inline constexpr float kFaintScore = 0.3F;

/// For each box of `reference`, best first, the box of `shown` that stands for it, or -1.
/// Partners have one class and an IoU of 0.5 or more.
std::vector<int> match_shown(std::span<const Detection> shown, std::span<const Detection> reference);

/// Numbers of boxes, or their expected values.
struct BoxCounts {
  double shown = 0;
  double sure = 0;    ///< In the reference.
  double moving = 0;  ///< Of the sure ones.

  BoxCounts& operator+=(const BoxCounts& other);
  BoxCounts operator*(double factor) const { return {shown * factor, sure * factor, moving * factor}; }
};

/// The F1 of boxes, given how many of each kind had no partner. Recall is the lower of that over all sure
/// boxes and that over the moving ones, so that parked cars cannot hide a missed person.
double agreement(const BoxCounts& unmatched, const BoxCounts& all);

using Timeline = std::vector<std::vector<Detection>>;

/// Whether nothing of its class is in a box's place 25 frames before or after.
bool is_moving(const Timeline& reference, size_t frame, const Detection& box);

/// Counts a clip's boxes, a frame at a time.
class AgreementTally {
 public:
  void add(std::span<const Detection> shown, const Timeline& reference, size_t frame);
  double agreement() const { return offramp::agreement(unmatched_, all_); }

 private:
  BoxCounts unmatched_, all_;
};

/// The agreement over a whole clip.
double agreement(const Timeline& shown, const Timeline& reference);

}  // namespace offramp
