#pragma once

#include "gate/tiny_teem.h"

namespace offramp {

/// Whether a doubt needs a run whatever its chances: never, if one box is a large part of all, or always.
enum class Urgency { none, if_it_matters, always };

/// A place where a frame's boxes may be wrong.
struct Doubt {
  Subject subject;
  Box box;
  BoxCounts wrong;  ///< The expected numbers of boxes without a partner.
  Gap gap;
  float strength = 0;       ///< That the detector is likely to give an object there.
  bool is_untried = false;  ///< As in `Spot`.
  Urgency urgency = Urgency::none;
};

/// A box that is worth reporting, if its track ever scores the minimum.
struct Guess {
  int64_t track;
  Box box;
  std::optional<Finding> finding;  ///< The clear one that gives its score, if there is one yet.
};

/// What a frame will be given if the detector is not asked again, and how good that is likely to be.
struct Forecast {
  std::vector<Guess> guesses;
  std::vector<Doubt> doubts;  ///< The last is the whole frame's.
  BoxCounts census;           ///< The boxes shown, and those expected in the reference.
};

/// Decides which tracks to show, and notes that in them. Without an `exit` it shows those that are expected
/// and doubts nothing, which serves to gather the first training data.
Forecast forecast(const FrameEvidence& evidence, const TinyTeem* exit);

}  // namespace offramp
