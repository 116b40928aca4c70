#pragma once

#include <optional>

#include "track/background_model.h"
#include "track/kalman_filter.h"
#include "track/silhouette.h"

namespace offramp {

/// One object, followed from frame to frame. Its boxes are in the small frame's pixels.
class Track {
 public:
  /// What the picture has shown since the detector last ran.
  struct Evidence {
    Box start;                 ///< Where it was then, moved with the camera.
    Silhouette first, latest;  ///< Against the background.
    Silhouette moving;         ///< Against the last frame.
    float contrast = 0;
    float mismatch = 0;  ///< With its look a frame ago, relative to the contrast.
    float worst_mismatch = 0, summed_mismatch = 0;
    float wear = 0;    ///< The mismatch with its look then.
    float swerve = 0;  ///< The summed departures from the predicted motion, in sides.
  };

  /// What the detector has said of it.
  struct Record {
    int hits = 1, misses = 0;  ///< Runs that found it, and runs since the last of those.
    float mean_score = 0;      ///< Over the last few runs; a miss counts as 0.
    float lasting_score = 0;   ///< The same over some tens of runs.
    float shape = 0;           ///< A running mean of the logarithm of its width over its height.
    float error = 0;           ///< A running mean of 1 - IoU between its box and the detector's.
  };

  Track(const Detection& found, const BackgroundModel& background);

  void follow(const BackgroundModel& background);
  void hit(const Detection& found, const BackgroundModel& background);
  /// It may go unseen for `patience` more frames.
  void miss(int patience);
  bool is_overdue() const { return record_.misses > 0 && patience_ <= 0; }
  /// Once the background model has its new reference, after `hit` or `miss`.
  void restart(const BackgroundModel& background);

  /// Perhaps partly outside the frame.
  const Box& box() const { return box_; }
  /// Moves the edges of the filter's box outward, by these shares of its sides.
  void adjust(const Edges& shares);
  const Edges& adjustment() const { return adjustment_; }

  /// How far outside the box the detector last put each edge, in the same unit.
  const Edges& last_surprise() const { return surprise_; }
  const Eigen::Array<bool, 4, 1>& cut_edges() const { return cut_; }
  const KalmanFilter& filter() const { return filter_; }
  const Detection& detection() const { return detection_; }
  const Evidence& evidence() const { return evidence_; }
  const Record& record() const { return record_; }
  /// Whether the detector's box ended at an edge of the frame, so that more of the object may lie beyond.
  bool is_cut() const { return cut_.any(); }
  /// Whether it has lately moved by a good part of its size.
  bool is_moving() const;
  /// Whether it has been found in one place for several runs, and still looks the same.
  bool is_parked() const;
  /// Whether it was always there, like a couch, or has long been at rest. Change in its box is somebody
  /// else's.
  bool is_fixture() const { return frames_at_rest_ >= kFramesToSettle; }

  int id = -1;  ///< Until it is first reported.
  float reported_score = 0;
  bool shown = false;

 private:
  static constexpr int kFramesToSettle = 750;

  Patch weights(const Box& bounds) const;
  /// Where `look_` has gone from `resting`, if it has moved. It notes how well the picture matched.
  std::optional<Box> find_moved(const BackgroundModel& background, const Box& resting);
  void learn_look(const BackgroundModel& background);
  void note_score(float score);
  void keep_cut_edges(const BackgroundModel& background);

  Detection detection_;
  KalmanFilter filter_;
  Box box_;
  Edges adjustment_ = Edges::Zero(), surprise_ = Edges::Zero();
  Box anchor_;  ///< Where `look_` lies now.
  Patch look_, first_look_, unsteadiness_ = Patch::Zero();
  Eigen::Array<bool, 4, 1> cut_;
  Edges first_at_border_ = Edges::Zero();
  Evidence evidence_;
  Record record_;
  int patience_ = 0, frames_at_rest_ = 0;
  Box lagging_;  ///< Trails the box by about a second.
};

}  // namespace offramp
