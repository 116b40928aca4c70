#pragma once

#include "gate/audit.h"
#include "gate/error_predictor.h"

namespace offramp {

/// Decides, for one stream, when the detector has to run: the entropy gate on the tiny TEEM, and the audit.
class DetectorScheduler {
 public:
  DetectorScheduler(ErrorPredictor predictor, const TemporalExitController& controller, double agreement);

  enum class Outcome {
    skipped,
    detected,
    audited,   ///< Detected, although the exit would have skipped it.
    deferred,  ///< The detector was wanted but not to be had, and the tracked boxes still serve.
    dropped,   ///< The same, and they do not.
  };

  /// Gives the detector's boxes for the frame, best first, or nothing if it is not to be had. `staleness` is
  /// the agreement that the frame is expected to lose without them.
  using Detect = std::function<std::optional<std::vector<Detection>>(double staleness)>;

  /// Takes the next frame, and calls `detect` if it needs that. A run that the age limit calls for is asked
  /// for `notice` seconds early. `observe` is called when the frame has its features and no correction yet.
  Outcome step(SmallFrame frame, double time, const Detect& detect, double notice = 0,
               const std::function<void()>& observe = {});

  void forget_scene() { predictor_.forget_scene(); }
  const ErrorPredictor& predictor() const { return predictor_; }
  const Audit& audit() const { return audit_; }

 private:
  enum class Reason { none, fresh_start, forecast, chance };

  bool needs_detector(SmallFrame frame, double time, double notice);
  void correct(std::span<const Detection> found);
  bool has_usable_boxes() const;

  ErrorPredictor predictor_;
  TemporalExitController controller_;
  Audit audit_;
  Reason reason_ = Reason::none;  ///< For the run that is awaited.
  double time_ = 0, detected_time_ = 0;
};

}  // namespace offramp
