#pragma once

#include <map>

#include "gate/forecast.h"

namespace offramp {

/// A frame's boxes, in its own pixels, and the tracks that begin and end with it.
struct TrackedBoxes {
  std::vector<Detection> detections;
  std::vector<int> entered, left;
};

/// Numbers the tracks that get reported, and says when each enters and leaves. A frame that is reported late
/// gains from what has been learned of its tracks since.
class TrackIds {
 public:
  /// Notes what is now known of the tracks, and that `guesses` will be reported for a frame.
  void expect(const std::vector<Guess>& guesses, const Tracker& tracker);
  void end(int64_t track);
  /// Takes the frames in the order in which they were expected. Boxes are multiplied by `scale`.
  TrackedBoxes report(const std::vector<Guess>& guesses, double time, float scale, const Box& bounds);
  /// The tracks that have ended and have no boxes to come.
  std::vector<int> take_left();

 private:
  struct Identity {
    Finding verdict;
    int id = -1;             ///< Until it is first reported.
    double shown_since = 0;  ///< Without a break.
    int64_t last_report = -2;
    int boxes_to_come = 0;
    bool is_confirmed = false, has_entered = false, has_ended = false;
  };

  std::map<int64_t, Identity> identities_;
  int next_id_ = 1;
  int64_t reports_ = 0;
};

}  // namespace offramp
