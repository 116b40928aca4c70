#pragma once

#include "gate/audit.h"
#include "track/mask.h"

namespace offramp {

/// One scene's frames that are not yet settled, with the detector runs among them and the forecast for each.
class OpenSpan {
 public:
  /// Training hears through this of each frame that is judged.
  using Observer = std::function<void(const FrameEvidence&)>;

  struct Slot {
    Change change;
    Forecast forecast{};
    std::optional<double> share{};  ///< Of a whole run that was spent on it.
    bool is_whole = false;
    bool is_audit = false;  ///< Its boxes had seemed good enough without that.
  };

  OpenSpan(MotionFrame first, const TinyTeem* exit, const Mask& mask, Observer observer);

  void push(MotionFrame frame);
  /// Takes the detector's boxes for any open frame that has none yet, and judges all the frames again.
  /// `regions` are in the frame's pixels.
  void add_run(int64_t frame, const std::vector<Box>& regions, std::vector<Finding> findings, Audit& audit,
               int64_t& next_serial);
  /// Closes the frames up to this one, after which no run may lie. Returns the keys of the tracks that end.
  std::vector<int64_t> settle(int64_t frame);

  bool empty() const { return slots_.empty(); }
  bool has_runs() const { return !runs_.empty(); }
  int64_t first() const { return last() + 1 - std::ssize(slots_); }
  int64_t last() const { return frames_.last().index; }
  Slot& slot(int64_t frame) { return slots_[frame - first()]; }
  const Slot& slot(int64_t frame) const { return slots_[frame - first()]; }
  const MotionFrame& frame(int64_t index) const { return frames_[index]; }
  const Tracker& tracker() const { return tracker_; }

 private:
  FrameEvidence evidence(int64_t frame);
  void judge(int64_t frame, const FrameEvidence& evidence);
  void update_view(SeenView& view, const DetectorRun& run) const;

  const TinyTeem* exit_;
  Observer observer_;
  Floats watched_;
  FrameWindow frames_;  ///< From the last that is settled.
  std::deque<Slot> slots_;
  std::vector<DetectorRun> runs_;      ///< Of the open frames, in their order.
  Tracker settled_tracker_, tracker_;  ///< Before those runs, and after them.
  SeenView view_;                      ///< Before them.
  SceneStatistics statistics_;
};

}  // namespace offramp
