#pragma once

#include <memory>
#include <optional>

#include "gate/mistakes.h"
#include "gate/tiny_teem.h"
#include "track/mask.h"

namespace offramp {

/// The minimum score of the gates that the tiny TEEM learns from.
inline constexpr float kUsualMinScore = 0.7F;

/// Follows one stream's objects between detector runs, and forecasts how many of its boxes are wrong.
/// Boxes go in and come out in the frame's pixels.
class ErrorPredictor {
 public:
  /// Without an `exit` it forecasts nothing, which serves to gather the first training data.
  /// `min_score` is `kUsualMinScore` or more. Changes count only in `mask`.
  ErrorPredictor(std::shared_ptr<const TinyTeem> exit, float min_score, Mask mask = {});

  /// Takes the next frame. False if the detector has to see it: it is the first, or has a new size.
  bool look(SmallFrame next);
  /// The next frame will be taken as the first.
  void forget_scene() { tracker_.forget_scene(); }
  /// Takes the detector's boxes for that frame, best first. Returns how many boxes had had no partner.
  Mistakes correct(std::span<const Detection> found);

  std::vector<Detection> shown() const { return frame().enlarged(tracker_.shown()); }
  /// The expected numbers of boxes without a partner.
  const Mistakes& forecast() const { return forecast_; }
  /// The training footage has few objects so small that they are only a speck here, but other detectors find
  /// them. So new change that lasts three frames gets a run, whatever the forecast.
  bool is_curious() const { return speck_frames_ >= 3; }
  /// The numbers of boxes that the tracks stand for.
  BoxCounts census() const;

  const Tracker& tracker() const { return tracker_; }
  const GateFeatures& features() const { return features_; }
  const SmallFrame& frame() const { return tracker_.frame(); }

 private:
  void start();
  void judge();

  std::shared_ptr<const TinyTeem> exit_;
  Mask mask_;
  Floats watched_;
  Tracker tracker_;
  std::optional<SceneStatistics> statistics_;
  std::optional<ChangeMaps> maps_;
  GateFeatures features_;
  Mistakes forecast_;
  int age_ = 0, speck_frames_ = 0;
};

}  // namespace offramp
