#pragma once

#include "track/grey.h"

namespace offramp {

/// A Kalman filter of constant velocity for a box's centre, in real time. Its noise scales with the box.
class KalmanFilter {
 public:
  explicit KalmanFilter(const Eigen::Vector2f& centre);

  KalmanFilter predicted(double seconds) const;
  /// `side` is that of the box, as `side_of` gives it.
  float log_likelihood(const Eigen::Vector2f& centre, float side) const;
  void correct(const Eigen::Vector2f& centre);

  const Eigen::Vector2f& centre() const { return centre_; }
  /// Pixels a second.
  const Eigen::Vector2f& velocity() const { return velocity_; }

 private:
  Eigen::Vector2f centre_, velocity_{0, 0};
  Eigen::Matrix2f covariance_;  ///< Of position and velocity, in sides, and the same along both axes.
};

}  // namespace offramp
