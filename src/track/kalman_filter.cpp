#include "track/kalman_filter.h"

#include <cmath>

namespace offramp {
namespace {

constexpr int kPosition = 0, kVelocity = 1;

/// Standard deviations, in sides of the box.
struct Noise {
  float first_velocity, acceleration, drift, image, detector;
  float inertia;  ///< The share of the velocity that lasts a frame.
};
constexpr Noise kCentre{0.2F, 0.04F, 0.04F, 0.005F, 0.03F, 0.98F};
constexpr Noise kSide{0.02F, 0.003F, 0.06F, 0.01F, 0.05F, 0.95F};

const Noise& noise_of(int axis) { return axis < 2 ? kCentre : kSide; }

Eigen::Vector4f coordinates(const Box& box) {
  return {(box.x1 + box.x2) / 2, (box.y1 + box.y2) / 2, std::log(box.width()), std::log(box.height())};
}

}  // namespace

void KalmanFilter::Axis::update(int measured, float surprise, float noise) {
  const Eigen::Vector2f gain = covariance.col(measured) / (covariance(measured, measured) + noise * noise);
  state += gain * surprise;
  covariance -= (gain * covariance.row(measured)).eval();
}

KalmanFilter::KalmanFilter(const Box& box) : box_(box) {
  const Eigen::Vector4f position = coordinates(box);
  for (int i = 0; i < 4; ++i) {
    const Eigen::Vector2f deviation(noise_of(i).detector, noise_of(i).first_velocity);
    axes_[i] = {{position[i], 0}, deviation.cwiseAbs2().asDiagonal()};
  }
}

void KalmanFilter::predict(const Eigen::Vector2f& camera) {
  for (int i = 0; i < 4; ++i) {
    const Noise& noise = noise_of(i);
    const Eigen::Matrix2f step{{1, noise.inertia}, {0, noise.inertia}};
    Axis& axis = axes_[i];
    axis.state = step * axis.state;
    axis.covariance = step * axis.covariance * step.transpose();
    axis.covariance.array() += noise.acceleration * noise.acceleration;

    if (i < 2) axis.state[kPosition] += camera[i];
  }
  update_box();
}

void KalmanFilter::slip(float change) {
  for (int i = 0; i < 4; ++i) axes_[i].covariance(0, 0) += std::pow(noise_of(i).drift * change, 2.0F);
}

void KalmanFilter::see_motion(const Box& expected, const Box& seen, float doubt) {
  const Eigen::Vector4f surprise = coordinates(seen) - coordinates(expected);
  for (int i = 0; i < 4; ++i) axes_[i].update(kVelocity, surprise[i], noise_of(i).image * doubt);
  update_box();
}

void KalmanFilter::see_box(const Box& detected, float doubt) {
  const Eigen::Vector4f position = coordinates(detected);
  for (int i = 0; i < 4; ++i) {
    axes_[i].update(kPosition, position[i] - axes_[i].state[kPosition], noise_of(i).detector * doubt);
  }
  update_box();
}

void KalmanFilter::place(const Box& box) {
  const Eigen::Vector4f position = coordinates(box);
  for (int i = 0; i < 4; ++i) axes_[i].state[kPosition] = position[i];
  update_box();
}

void KalmanFilter::update_box() {
  constexpr float kLargestLog = 12;
  const auto half = [&](int axis) {
    return std::exp(std::clamp(axes_[axis].state[kPosition], -2.0F, kLargestLog)) / 2;
  };
  box_ =
      Box{-half(2), -half(3), half(2), half(3)}.moved(axes_[0].state[kPosition], axes_[1].state[kPosition]);
}

Eigen::Vector2f KalmanFilter::velocity() const {
  return {axes_[0].state[kVelocity] / box_.width(), axes_[1].state[kVelocity] / box_.height()};
}

float KalmanFilter::velocity_doubt() const { return std::sqrt(axes_[0].covariance(kVelocity, kVelocity)); }

}  // namespace offramp
