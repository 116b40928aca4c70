#pragma once

#include "gate/forecast.h"

namespace offramp {

/// Checks a stream's forecasts against what the detector then finds, and steers the price of a run toward a
/// target agreement.
class Audit {
 public:
  /// A lower `entropy_threshold` makes runs cheaper.
  Audit(double target, double entropy_threshold);

  /// The agreement, summed over frames, that a whole run must gain. 0 if every frame must have one.
  double price() const;
  /// The agreement that these mistakes cost a frame.
  double loss(const BoxCounts& wrong) const;
  double loss(const Doubt& doubt) const { return loss(corrected(doubt)); }

  /// Compares a run with the forecast that its frame had. Returns the clear boxes that were not foreseen.
  std::vector<Box> check(const Forecast& forecast, const DetectorRun& run, const Tracker& tracker,
                         const Box& bounds);
  /// How many boxes a frame has now, which is how little each one matters.
  void expect(const BoxCounts& census) { latest_ = census; }
  /// A frame goes out with this forecast.
  void settle(const Forecast& forecast);

  /// Over all frames so far. It means nothing until a box has been shown.
  double estimated_agreement() const { return agreement(lifetime_wrong_, lifetime_boxes_); }

 private:
  /// The mistakes that runs have lately found, and those that had been foreseen.
  struct Record {
    BoxCounts found, foreseen;
  };

  BoxCounts corrected(const Doubt& doubt) const;

  double budget_;       ///< The loss that the target allows.
  double discount_;     ///< The logarithm of how much the entropy threshold lowers the price.
  double caution_ = 0;  ///< The same for the steering.

  double unmendable_ = 0;  ///< The mean loss of frames that had a whole run.

  Record tracked_, untracked_;
  BoxCounts unforeseen_;  ///< The mean mistakes of whole runs whose forecasts said that all was well.
  double frames_ = 0;
  BoxCounts boxes_;  ///< These two fade.
  BoxCounts latest_;

  BoxCounts lifetime_boxes_, lifetime_wrong_;
};

}  // namespace offramp
