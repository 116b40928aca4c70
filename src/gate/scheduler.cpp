#include "gate/scheduler.h"

namespace offramp {

DetectorScheduler::DetectorScheduler(ErrorPredictor predictor, const TemporalExitController& controller,
                                     double agreement)
    : predictor_(std::move(predictor)),
      controller_(controller),
      audit_(agreement, controller.entropy_threshold()) {}

DetectorScheduler::Outcome DetectorScheduler::step(SmallFrame frame, double time, const Detect& detect,
                                                   double notice, const std::function<void()>& observe) {
  const bool needed = needs_detector(std::move(frame), time, notice);
  if (observe) observe();
  if (!needed) return Outcome::skipped;
  if (const auto found = detect(has_usable_boxes() ? audit_.expected_loss() : 1)) {
    const bool audited = reason_ == Reason::chance;
    correct(*found);
    return audited ? Outcome::audited : Outcome::detected;
  }
  if (!has_usable_boxes()) return Outcome::dropped;
  audit_.skipped(predictor_.census());
  return Outcome::deferred;
}

bool DetectorScheduler::needs_detector(SmallFrame frame, double time, double notice) {
  const bool known = predictor_.look(std::move(frame)) && reason_ != Reason::fresh_start;
  time_ = time;
  // A run that failed has left the boxes as stale as they were.
  if (!known || reason_ != Reason::none || audit_.is_due() || predictor_.is_curious()) controller_.reset();
  if (notice > 0 &&
      time - detected_time_ >= std::max(controller_.max_age() - notice, controller_.max_age() / 2))
    controller_.reset();
  const ChangeLogits logits = audit_.weigh(predictor_.forecast());
  controller_.set_entropy_threshold(audit_.entropy_threshold());
  if (controller_.step(time, [&](int exit) { return exit == 0 ? std::optional(logits) : std::nullopt; })) {
    audit_.skipped(predictor_.census());
    return false;
  }
  const bool content = controller_.decide(logits) == TemporalExitController::Decision::reuse;
  reason_ = !known                                ? Reason::fresh_start
            : content && !predictor_.is_curious() ? Reason::chance
                                                  : Reason::forecast;
  return true;
}

void DetectorScheduler::correct(std::span<const Detection> found) {
  const Mistakes unmatched = predictor_.correct(found);
  if (reason_ == Reason::fresh_start) {
    audit_.restarted(predictor_.census());
  } else {
    audit_.checked(predictor_.census(), unmatched, reason_ == Reason::chance);
  }
  reason_ = Reason::none;
  detected_time_ = time_;
}

bool DetectorScheduler::has_usable_boxes() const {
  return reason_ != Reason::fresh_start && time_ - detected_time_ < controller_.max_age();
}

}  // namespace offramp
