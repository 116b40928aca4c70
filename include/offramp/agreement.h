#pragma once

#include <span>
#include <vector>

#include "offramp/box.h"

// How well a gate's boxes agree with those of its detector run on every frame.
namespace offramp {

/// The minimum score that agreement is measured for, unless another is given.
inline constexpr float kUsualMinScore = 0.7F;
/// Under that minimum, a gate may show any box that scores this much. The two keep their ratio.
inline constexpr float kFaintScore = 0.3F;
/// Under that minimum, a box that scores this much is seldom a mistake.
inline constexpr float kSureScore = 0.9F;

/// Car, bus and truck count as one.
bool same_class(const Detection& a, const Detection& b);

/// For each box of `reference`, best first, the box of `shown` that stands for it, or -1.
/// Partners have one class and an IoU of 0.5 or more.
std::vector<int> match_shown(std::span<const Detection> shown, std::span<const Detection> reference);

/// Numbers of boxes, or their expected values.
struct BoxCounts {
  double shown = 0;
  double steady = 0;  ///< In the reference.
  double moving = 0;  ///< Of the steady ones.

  BoxCounts& operator+=(const BoxCounts& other);
  BoxCounts operator*(double factor) const { return {shown * factor, steady * factor, moving * factor}; }
};

/// The F1 of boxes, given how many of each kind had no partner. Recall is the lower of that over all steady
/// boxes and that over the moving ones, so that parked cars cannot hide a missed person.
double agreement(const BoxCounts& unmatched, const BoxCounts& all);

using Timeline = std::vector<std::vector<Detection>>;

/// What one box of the reference counts as. It is steady if it scores the minimum, is no double of a better
/// box, and has such a box in its place in both neighbouring frames. It is moving, too, if nothing is in its
/// place 25 frames before or after.
BoxCounts count_reference_box(const Timeline& reference, size_t frame, const Detection& box,
                              float min_score = kUsualMinScore);

/// Counts a clip's boxes, a frame at a time.
class AgreementTally {
 public:
  explicit AgreementTally(float min_score = kUsualMinScore) : min_score_(min_score) {}

  void add(std::span<const Detection> shown, const Timeline& reference, size_t frame);
  double agreement() const { return offramp::agreement(unmatched_, all_); }

 private:
  float min_score_;
  BoxCounts unmatched_, all_;
};

/// The agreement over a whole clip. `reference` should reach down to 3/7 of the gate's `min_score`.
double agreement(const Timeline& shown, const Timeline& reference, float min_score = kUsualMinScore);

}  // namespace offramp
