#include "track/kalman_filter.h"

namespace offramp {
namespace {

// Standard deviations, in sides of the box.
constexpr float kDetectorJitter = 0.1F;
constexpr float kFirstVelocity = 1.2F;    // A second: a walker's pace.
constexpr float kSwerveOfASecond = 0.5F;  // How far the velocity wanders in a second.

/// A wide prediction counts for less, though not fully so, since few objects appear out of nowhere.
constexpr float kSpreadCost = 0.6F;

}  // namespace

KalmanFilter::KalmanFilter(const Eigen::Vector2f& centre)
    : centre_(centre),
      covariance_(Eigen::Vector2f(kDetectorJitter, kFirstVelocity).cwiseAbs2().asDiagonal()) {}

KalmanFilter KalmanFilter::predicted(double seconds) const {
  constexpr double kLongestStep = 600;  // It knows nothing by then, and the cube would overflow in the end.
  const auto step = static_cast<float>(std::min(seconds, kLongestStep));
  const Eigen::Matrix2f motion{{1, step}, {0, 1}};
  const Eigen::Matrix2f noise{{step * step * step / 3, step * step / 2}, {step * step / 2, step}};
  KalmanFilter later = *this;
  later.centre_ += velocity_ * step;
  later.covariance_ = motion * covariance_ * motion.transpose() + kSwerveOfASecond * kSwerveOfASecond * noise;
  return later;
}

/// Student's t, since people turn and stop far more often than a normal distribution allows. It is 0 at best.
float KalmanFilter::log_likelihood(const Eigen::Vector2f& centre, float side) const {
  constexpr float kFreedom = 6;
  const float variance = covariance_(0, 0) + kDetectorJitter * kDetectorJitter;
  const float distance = (centre - centre_).squaredNorm() / (side * side * variance);
  return -(kFreedom / 2 + 1) * std::log1p(distance / kFreedom) -
         kSpreadCost * std::log(variance / (kDetectorJitter * kDetectorJitter));
}

void KalmanFilter::correct(const Eigen::Vector2f& centre) {
  const Eigen::Vector2f gain = covariance_.col(0) / (covariance_(0, 0) + kDetectorJitter * kDetectorJitter);
  const Eigen::Vector2f surprise = centre - centre_;
  centre_ += gain[0] * surprise;
  velocity_ += gain[1] * surprise;
  covariance_ -= (gain * covariance_.row(0)).eval();
}

}  // namespace offramp
