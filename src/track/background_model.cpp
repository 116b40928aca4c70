#include "track/background_model.h"

#include <cmath>
#include <utility>

namespace offramp {
namespace {

/// The background moves toward the picture by this many grey levels a second.
constexpr float kAbsorption = 20;
/// So that someone who stands for a while still stands out.
constexpr int kSlowerUnderObjects = 10;
constexpr double kLandmarkSeconds = 1;
constexpr float kLandmarkPixels = 12;  // Further off, they begin to leave the picture.
/// A cut changes the cells by this many grey levels, and leaves their edges correlated by less than this.
constexpr float kCutLevels = 12, kCutCorrelation = 0.4F;
constexpr int kCutReach = 4;  // Cells that the camera may have swung by.

float correlation(const Floats& a, const Floats& b) {
  return (a * b).sum() / std::sqrt(a.square().sum() * b.square().sum() + 1);
}

bool shows_same_scene(const Floats& now, const Floats& before) {
  if ((now - before).abs().mean() < kCutLevels || now.rows() < 3 || now.cols() < 3) return true;
  const Eigen::Index rows = now.rows() - 1, columns = now.cols() - 1;
  const auto edges = [&](const Floats& cells) -> Floats {
    return 2 * cells.topLeftCorner(rows, columns) - cells.topRightCorner(rows, columns) -
           cells.bottomLeftCorner(rows, columns);
  };
  const Floats a = edges(now), b = edges(before);
  const int reach = std::min<int>(kCutReach, std::min(rows, columns) / 4);
  for (int y = -reach; y <= reach; ++y) {
    for (int x = -reach; x <= reach; ++x) {
      const Eigen::Index height = rows - std::abs(y), width = columns - std::abs(x);
      if (correlation(a.block(std::max(y, 0), std::max(x, 0), height, width),
                      b.block(std::max(-y, 0), std::max(-x, 0), height, width)) > kCutCorrelation)
        return true;
    }
  }
  return false;
}

/// The median of a map, from a sample of its cells.
float typical(const Floats& cells) {
  constexpr int kEvery = 5;
  return median(Eigen::Map<const Eigen::ArrayXf, 0, Eigen::InnerStride<kEvery>>(
      cells.data(), (cells.size() + kEvery - 1) / kEvery));
}

}  // namespace

bool BackgroundModel::continues(const MotionFrame& frame, const Floats& cells) const {
  return previous_.size() > 0 && frame.bounds == bounds_ && frame.factor == factor_ && frame.time >= time_ &&
         shows_same_scene(cells, previous_cells_);
}

void BackgroundModel::start(MotionFrame& frame) {
  frame.starts_scene = true;
  previous_ = background_ = frame.luma;
  bounds_ = frame.bounds;
  factor_ = frame.factor;
  time_ = frame.time;
  position_.setZero();
  exposure_ = background_exposure_ = 0;
  landmarks_time_.reset();
}

void BackgroundModel::follow_camera(MotionFrame& frame, const std::vector<Box>& objects) {
  if (!landmarks_time_ || time_ - *landmarks_time_ >= kLandmarkSeconds ||
      camera_.offset().norm() > kLandmarkPixels) {
    camera_.set_reference(previous_, bounds_, objects);
    landmarks_time_ = time_;
  }
  const Eigen::Vector2f motion = camera_.follow(frame.luma);
  frame.camera = position_ + motion;
  frame.camera_step = motion.norm();
  const Eigen::Vector2i step = pixel_step(position_, frame.camera);
  position_ = frame.camera;
  if (step.isZero()) return;
  shift(previous_, step.x(), step.y(), frame.luma);
  shift(background_, step.x(), step.y(), brightened(frame.luma, std::exp(background_exposure_ - exposure_)));
}

float BackgroundModel::follow_exposure(MotionFrame& frame, const Floats& cells) {
  constexpr float kDark = 8;  // Keeps the ratio of two blacks near 1.
  constexpr float kMostGain = 2, kRelitBeyond = 0.1F;
  const float gain = std::clamp(typical((cells + kDark) / (cell_means(background_, kCell) + kDark)),
                                1 / kMostGain, kMostGain);
  frame.exposure = background_exposure_ + std::log(gain);
  previous_ = brightened(previous_, std::exp(frame.exposure - std::exchange(exposure_, frame.exposure)));
  if (std::abs(gain - 1) < kRelitBeyond) return gain;
  background_ = brightened(background_, gain);
  background_exposure_ = frame.exposure;
  return 1;
}

MotionFrame BackgroundModel::see(SmallFrame small, double time, const std::vector<Box>& objects) {
  MotionFrame frame(std::move(small));
  frame.time = time;
  Floats cells = cell_means(frame.luma, kCell);
  if (continues(frame, cells)) {
    follow_camera(frame, objects);
  } else {
    start(frame);
  }
  const float gain = follow_exposure(frame, cells);
  // A light that comes on is not noise, so the estimate can only grow by steps.
  const float difference_now = typical(cell_means(difference(frame.luma, previous_, 0), kCell));
  noise_ += (std::min(difference_now, 2 * noise_ + 4) - noise_) * 0.2F;
  frame.noise = noise_;

  const Grey tolerance = slack(background_);
  frame.foreground = difference(frame.luma, brightened(background_, gain), tolerance, frame.noise_floor());
  frame.foreground_cells = cell_means(frame.foreground, kCell);
  frame.motion_cells = cell_means(difference(frame.luma, previous_, tolerance, frame.noise_floor()), kCell);

  levels_due_ = std::min(levels_due_ + (time - std::exchange(time_, time)) * kAbsorption, 255.0);
  if (const int levels = static_cast<int>(levels_due_); levels > 0) {
    Grey absorbed = approached(background_, brightened(frame.luma, 1 / gain), levels);
    if (++absorptions_ % kSlowerUnderObjects != 0) {
      for (const Box& box : objects) within(absorbed, box) = within(background_, box);
    }
    background_ = std::move(absorbed);
    levels_due_ -= levels;
  }
  previous_ = frame.luma;
  previous_cells_ = std::move(cells);
  return frame;
}

}  // namespace offramp
