#include "offramp/temporal_exit_controller.h"

#include <cmath>
#include <numbers>

#include "offramp/error.h"

namespace offramp {

double entropy_bits(ChangeLogits logits) {
  const double margin = std::abs(logits.changed - logits.unchanged);
  if (std::isinf(margin)) return 0;
  const double odds = std::exp(-margin);
  return (std::log1p(odds) + margin * odds / (1 + odds)) / std::numbers::ln2;
}

TemporalExitController::TemporalExitController(double entropy_threshold, double max_age)
    : entropy_threshold_(checked("the entropy threshold", entropy_threshold, 0, 1)),
      max_age_(checked("the maximum age", max_age, 0, INFINITY)) {}

void TemporalExitController::set_entropy_threshold(double bits) {
  entropy_threshold_ = checked("the entropy threshold", bits, 0, 1);
}

TemporalExitController::Decision TemporalExitController::decide(ChangeLogits logits) const {
  const double entropy = entropy_bits(logits);
  if (std::isnan(entropy)) {
    throw InputError("the logits ", logits.unchanged, " and ", logits.changed, " have no softmax");
  }
  if (entropy >= entropy_threshold_) return Decision::go_on;
  return logits.changed > logits.unchanged ? Decision::detect : Decision::reuse;
}

std::optional<int> TemporalExitController::step(
    double time, const std::function<std::optional<ChangeLogits>(int exit)>& ask) {
  if (!std::isfinite(time)) throw InputError("the frame's time is ", time, "; expected a number of seconds");
  // A clock that jumps back says nothing about the age of the reference.
  if (reference_time_ && time >= *reference_time_ && time - *reference_time_ < max_age_) {
    for (int exit = 0; const std::optional<ChangeLogits> logits = ask(exit); ++exit) {
      const Decision decision = decide(*logits);
      if (decision == Decision::reuse) return exit;
      if (decision == Decision::detect) break;
    }
  }
  reference_time_ = time;
  return std::nullopt;
}

}  // namespace offramp
