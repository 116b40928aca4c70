#include "track/appearance.h"

namespace offramp {
namespace {

/// The weight of a sample of background, where one of foreground has 1 more.
constexpr float kLookBackground = 0.1F;
/// Two views of one object differ by about these grey levels, in brightness and in each colour.
constexpr float kLumaLevels = 20, kChromaLevels = 7;

}  // namespace

Appearance appearance_of(const MotionFrame& frame, const Box& box, bool by_foreground) {
  constexpr int kAcross = 8, kDown = 6;  // Samples in a band.
  constexpr float kMiddle = 0.7F, kFullForeground = 16;
  const auto sample = [](float centre, float length, int index, int count, Eigen::Index end) {
    const float place =
        centre + length * ((static_cast<float>(index) + 0.5F) / static_cast<float>(count) - 0.5F);
    return static_cast<Eigen::Index>(std::clamp(place, 0.0F, static_cast<float>(end - 1)));
  };
  const Eigen::Vector2f centre = centre_of(box);
  Appearance sums = Appearance::Zero();
  Eigen::Array<float, 1, 4> weights = Eigen::Array<float, 1, 4>::Zero();
  for (int row = 0; row < kDown * sums.cols(); ++row) {
    const Eigen::Index y = sample(centre.y(), box.height(), row, kDown * sums.cols(), frame.luma.rows());
    for (int column = 0; column < kAcross; ++column) {
      const Eigen::Index x = sample(centre.x(), box.width() * kMiddle, column, kAcross, frame.luma.cols());
      const float weight =
          by_foreground ? std::min(frame.foreground(y, x) / kFullForeground, 1.0F) + kLookBackground : 1;
      sums.col(row / kDown) +=
          weight * Eigen::Array3f(frame.luma(y, x), frame.blue(y / 2, x / 2), frame.red(y / 2, x / 2));
      weights[row / kDown] += weight;
    }
  }
  sums.row(0) *= std::exp(-frame.exposure);
  return sums.rowwise() / weights;
}

float difference(const Appearance& a, const Appearance& b) {
  const Eigen::Array3f levels(kLumaLevels, kChromaLevels, kChromaLevels);
  return ((a - b).abs().rowwise().mean() / levels).sum();
}

}  // namespace offramp
