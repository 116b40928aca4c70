#pragma once

#include <deque>
#include <optional>
#include <vector>

#include "track/appearance.h"
#include "track/silhouette.h"

namespace offramp {

/// Where a box has got to in one frame, and how well the picture bears that out.
struct PathPoint {
  Box box;
  Eigen::Vector2f velocity{0, 0};  ///< Pixels a second, forward in time, less the camera's.
  float contrast = 0;              ///< Of the object's picture, in grey levels.
  // Relative to that contrast.
  float mismatch = 0;  ///< With its look a frame ago.
  float mismatch_rise = 0, summed_mismatch = 0;
  float wear = 0;  ///< The mismatch with its look at the start.
  /// How often the object's appearance has changed faster than an object's can, as when a trail camera's next
  /// picture has someone else in its place; and whether it did so in this step.
  int jolts = 0;
  bool is_jolted = false;
  // The shares that are foreground.
  float inside = 0, around = 0, inside_at_start = 0;
};

/// One detected box, followed by image motion through the frames after it or before it.
class Path {
 public:
  enum Direction { kBackward = -1, kForward = 1 };

  Path(const MotionFrame& start, const Box& box, Direction direction,
       const std::optional<Eigen::Vector2f>& velocity);

  /// Follows it as far as that frame. The frames on the way must be in the window.
  const PathPoint& at(const FrameWindow& frames, int64_t index);
  /// Frees the points that lie behind that frame.
  void forget_until(int64_t index);

 private:
  void step(const MotionFrame& from, const MotionFrame& to);
  Patch weights(const Box& bounds) const;
  /// Where `look_` has gone from `resting`, if it has moved. It notes how well the picture matched.
  std::optional<Box> find_moved(const MotionFrame& frame, const Box& resting, float seconds,
                                PathPoint& point);
  void learn_look(const MotionFrame& frame);
  void note_jolt(const MotionFrame& frame, float seconds, PathPoint& point);
  Box with_cut_edges_kept(const MotionFrame& frame, const Box& box);

  Direction direction_;
  int64_t first_index_;  ///< Of `points_`.
  std::deque<PathPoint> points_;

  Box start_;
  Box anchor_;         ///< Where `look_` lies now. A speck is followed together with what surrounds it.
  Box box_in_anchor_;  ///< In shares of its sides.
  Eigen::Vector2f velocity_;
  float growth_ = 0;  ///< Of the logarithm of its sides, a second.
  bool knows_velocity_;
  Patch look_, first_look_, unsteadiness_ = Patch::Zero();
  Silhouette silhouette_;
  Appearance appearance_;
  float last_change_ = 0;  ///< Of that, in a step.
  Eigen::Array<bool, 4, 1> cut_;
  Edges first_at_border_ = Edges::Zero();
};

/// The velocity of the path that ends nearest to `box`, if one is near.
std::optional<Eigen::Vector2f> likely_velocity(const std::vector<PathPoint>& ends, const Box& box);

/// The edges of `box` that lie at the frame's border, so that more of the object may lie beyond.
Eigen::Array<bool, 4, 1> cut_edges(const Box& box, const Box& bounds);

/// Whether next to nothing of `box` is in the frame.
bool has_left(const Box& box, const Box& bounds);

}  // namespace offramp
