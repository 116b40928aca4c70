#pragma once

#include <random>

#include "offramp/agreement.h"
#include "track/small_frame.h"

namespace offramp {

/// Consecutive frames of one camera, with the detector's boxes for each.
struct Footage {
  std::vector<SmallFrame> frames;
  std::vector<double> times;
  Timeline boxes;
};

/// A variation on some footage, with what cameras meet and a short clip may lack: other frame rates, objects
/// that come and go at once, light changes, noise, rain, a clock, and shake. The boxes follow.
class Augmentation {
 public:
  /// `footage` must outlive it.
  Augmentation(const Footage& footage, int length, uint64_t seed);

  const Timeline& boxes() const { return boxes_; }
  const std::vector<double>& times() const { return times_; }
  SmallFrame frame(int index) const;

 private:
  /// Something pasted into the picture, in the small frame's pixels.
  struct PastedObject {
    Grey look;
    uint8_t blue, red;
    Box start;
    Eigen::Vector2f velocity;
    int first, last, stops;

    Box box(int index) const;
  };

  float uniform(float least, float most);
  float log_uniform(float least, float most);
  bool happens(float chance) { return uniform(0, 1) < chance; }
  void plan_order(int length);
  void plan_light();
  void plan_pasted_objects();
  void plan_shake();
  void label();
  void sway(Grey& luma, int index) const;
  void add_weather(Grey& luma, int index) const;

  const Footage& footage_;
  std::mt19937_64 random_;
  uint64_t seed_;
  std::vector<int> order_;
  std::vector<double> times_;
  std::vector<PastedObject> pasted_;
  std::vector<float> light_;  ///< The logarithm of the gain.
  std::vector<Eigen::Vector2i> shake_;
  Floats shade_, noise_;
  int raindrops_ = 0, pulse_period_ = 0;
  Box clock_, tree_;
  float wind_ = 0;
  Timeline boxes_;
};

}  // namespace offramp
