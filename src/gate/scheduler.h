#pragma once

#include "gate/audit.h"
#include "gate/error_predictor.h"

namespace offramp {

/// Decides, for one stream, when the detector has to run: the entropy gate on the tiny TEEM, and the audit.
class DetectorScheduler {
 public:
  DetectorScheduler(ErrorPredictor predictor, const TemporalExitController& controller, double agreement);

  /// Takes the next frame. If the answer is true, call `correct` with the detector's boxes for it.
  /// A run that the age limit calls for is asked for `notice` seconds early.
  bool needs_detector(SmallFrame frame, double time, double notice = 0);
  void correct(std::span<const Detection> found);
  /// Instead of `correct`, when the detector is not to be had. False if the boxes cannot be shown.
  bool defer();
  /// The agreement that the frame is expected to lose without that run.
  double staleness() const { return has_usable_boxes() ? audit_.expected_loss() : 1; }
  void forget_scene() { predictor_.forget_scene(); }
  /// Whether the exit would have skipped that frame.
  bool is_auditing() const { return reason_ == Reason::chance; }

  const ErrorPredictor& predictor() const { return predictor_; }
  const Audit& audit() const { return audit_; }

 private:
  enum class Reason { none, fresh_start, forecast, chance };

  bool has_usable_boxes() const;

  ErrorPredictor predictor_;
  TemporalExitController controller_;
  Audit audit_;
  Reason reason_ = Reason::none;  ///< For the run that is awaited.
  double time_ = 0, detected_time_ = 0;
};

}  // namespace offramp
