#pragma once

#include "gate/mistakes.h"
#include "offramp/temporal_exit_controller.h"

namespace offramp {

/// Weighs a stream's forecasts against the cost of a detector run, checks them against what the runs find,
/// and steers the entropy threshold toward a target agreement.
class Audit {
 public:
  /// The entropy threshold starts at `usual_threshold`.
  Audit(double target, double usual_threshold);

  /// The first exit's answer for a frame: whether a run now is worth its price.
  ChangeLogits weigh(const Mistakes& forecast);
  /// Whether to run the detector although the exit would not.
  bool is_due() const { return skipped_since_audit_ >= next_audit_; }
  double entropy_threshold() const;
  /// Of the frame that was last weighed, if it goes without a run.
  double expected_loss() const { return loss(expected_); }

  // Each frame ends in one of these. `census` counts its boxes.
  void skipped(const BoxCounts& census);
  /// `by_chance`: the forecast played no part in the decision.
  void checked(const BoxCounts& census, const Mistakes& found, bool by_chance);
  void restarted(const BoxCounts& census);

  /// Over all frames so far.
  double estimated_agreement() const { return agreement(lifetime_wrong_, lifetime_boxes_); }

 private:
  /// The agreement that these mistakes cost a frame.
  double loss(const BoxCounts& wrong) const;
  void end_frame(const BoxCounts& census, const BoxCounts& wrong);

  double budget_;        ///< The loss that the target allows.
  double usual_margin_;  ///< Between the logits, at the usual threshold.
  double caution_ = 0;   ///< The logarithm of how much sooner than usual the detector runs.
  int skipped_since_audit_ = 0, next_audit_, audits_ = 0;

  // The current frame's forecast: as it came, scaled by the record, and with the unforeseen added.
  Mistakes foreseen_;
  BoxCounts scaled_, expected_;
  // Since the last run.
  int age_ = 0;
  double summed_loss_ = 0;
  // The record, which fades.
  Mistakes all_found_, all_foreseen_;
  BoxCounts unforeseen_;  ///< The mean error of the forecasts that said all was well.
  double frames_ = 0;
  BoxCounts boxes_;

  BoxCounts lifetime_boxes_, lifetime_wrong_;
};

}  // namespace offramp
