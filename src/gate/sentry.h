#pragma once

#include "gate/audit.h"
#include "gate/lookout.h"

namespace offramp {

/// Decides, for one stream, when the detector has to run: the entropy gate on the tiny TEEM, and the audit.
class Sentry {
 public:
  Sentry(Lookout lookout, const TemporalExitController& controller, double agreement);

  /// Takes the next frame. If the answer is true, call `correct` with the detector's boxes for it.
  bool needs_detector(SmallFrame frame, double time);
  void correct(std::span<const Detection> found);
  /// Whether the exit would have skipped that frame.
  bool is_auditing() const { return reason_ == Reason::chance; }

  const Lookout& lookout() const { return lookout_; }
  const Audit& audit() const { return audit_; }

 private:
  enum class Reason { none, fresh_start, forecast, chance };

  Lookout lookout_;
  TemporalExitController controller_;
  double usual_threshold_;
  Audit audit_;
  Reason reason_ = Reason::none;  ///< For the run that is awaited.
};

}  // namespace offramp
