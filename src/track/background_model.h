#pragma once

#include <vector>

#include "track/camera_motion.h"
#include "track/small_frame.h"

namespace offramp {

/// One camera's picture beside what it showed before: a frame ago, at the last detector run, and wherever it
/// was last seen without objects. Shake and exposure are taken out first.
class BackgroundModel {
 public:
  explicit BackgroundModel(const SmallFrame& first);

  /// Takes the next frame, which has the same size.
  void advance(SmallFrame frame);
  /// Makes the current frame the reference.
  void set_reference(const std::vector<Box>& objects);

  const SmallFrame& frame() const { return frame_; }
  /// How the picture moved since the last frame, and since the reference.
  const Eigen::Vector2f& camera_step() const { return camera_step_; }
  const Eigen::Vector2f& camera_offset() const { return camera_.offset(); }
  /// The ratio of this frame's brightness to the last one's, and to the reference's.
  float gain_step() const { return gain_step_; }
  float gain() const { return gain_; }
  /// The usual difference between two frames, in grey levels.
  float noise() const { return noise_; }

  // Differences from the reference, the last frame and the background.
  Grey changed, changed_edges, moving, foreground;
  Grey changed_anyhow;    ///< Even if the picture has slipped or blurred by a few pixels.
  Floats changed_colour;  ///< By cell.

 private:
  /// Differences up to this many grey levels are noise.
  int floor() const;
  void measure_slack();
  /// Moves the last frame and the stored pictures to where the camera now looks.
  void undo_camera_motion(Grey& previous);
  /// Measures the gains, and lights the last frame like the current one.
  void undo_exposure(Grey& previous);
  void find_changes(const Grey& previous);

  SmallFrame frame_, reference_;
  Grey empty_scene_, slack_, wide_slack_;
  CameraMotion camera_;
  Eigen::Vector2f camera_step_{0, 0};
  Eigen::Vector2i shifted_{0, 0};  ///< How far the stored pictures have been moved after the camera.
  float gain_ = 1, gain_step_ = 1, noise_ = 0;
};

}  // namespace offramp
