#pragma once

#include <Eigen/Core>
#include <array>

#include "offramp/box.h"

namespace offramp {

/// A Kalman filter of constant velocity for a box's centre and the logarithms of its sides.
/// Image motion measures the velocities, and the detector the positions.
class KalmanFilter {
 public:
  explicit KalmanFilter(const Box& box);

  /// One frame on. The picture itself moved by `camera`.
  void predict(const Eigen::Vector2f& camera);
  /// Following a picture that changed by this much may have let the box slip.
  void slip(float change);
  /// In that frame, the picture showed a box at `expected` to be at `seen`. `doubt` is 1 for a clear match.
  void see_motion(const Box& expected, const Box& seen, float doubt);
  void see_box(const Box& detected, float doubt);
  /// Moves the box without learning anything of its velocity.
  void place(const Box& box);

  const Box& box() const { return box_; }
  /// In widths and heights a frame.
  Eigen::Vector2f velocity() const;
  /// The standard deviation of that.
  float velocity_doubt() const;

 private:
  struct Axis {
    Eigen::Vector2f state;       ///< Position and velocity.
    Eigen::Matrix2f covariance;  ///< In units of the box's side.

    void update(int measured, float surprise, float noise);
  };

  void update_box();

  std::array<Axis, 4> axes_;
  Box box_;
};

}  // namespace offramp
