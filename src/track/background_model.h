#pragma once

#include <optional>
#include <vector>

#include "track/camera_motion.h"
#include "track/motion_frame.h"

namespace offramp {

/// What one camera shows when nothing is passing. It follows shake, pans and exposure, and notices cuts.
class BackgroundModel {
 public:
  /// `objects` are the boxes of the last frame, which say nothing of the camera's motion.
  MotionFrame see(SmallFrame small, double time, const std::vector<Box>& objects);
  /// The next frame will start a scene.
  void forget_scene() { previous_.resize(0, 0); }

 private:
  bool continues(const MotionFrame& frame, const Floats& cells) const;
  void start(MotionFrame& frame);
  void follow_camera(MotionFrame& frame, const std::vector<Box>& objects);
  /// Returns how much brighter the frame is than the background.
  float follow_exposure(MotionFrame& frame, const Floats& cells);

  // Of the last frame.
  Grey previous_;
  Floats previous_cells_;
  Box bounds_;
  int factor_ = 0;
  double time_ = 0;
  Eigen::Vector2f position_{0, 0};
  float exposure_ = 0, noise_ = 0;

  Grey background_;
  float background_exposure_ = 0;
  double levels_due_ = 0;
  uint64_t absorptions_ = 0;
  CameraMotion camera_;
  std::optional<double> landmarks_time_;
};

/// The whole pixels by which to move a picture taken at one camera position, to line it up with another.
inline Eigen::Vector2i pixel_step(const Eigen::Vector2f& from, const Eigen::Vector2f& to) {
  return (to.array().round() - from.array().round()).cast<int>();
}

}  // namespace offramp
