#pragma once

#include "gate/open_span.h"
#include "gate/run_planner.h"
#include "gate/track_ids.h"
#include "offramp/temporal_exit_controller.h"
#include "track/background_model.h"

namespace offramp {

struct SchedulerOptions {
  std::shared_ptr<const TinyTeem> exit;  ///< As in `forecast`.
  double agreement;
  double entropy_threshold = TemporalExitController::kEntropyThreshold;
  double max_age = TemporalExitController::kMaxAge;
  Mask mask{};
  OpenSpan::Observer observer{};
};

/// How far a stream may be read before a frame gets its result. No frames mean that each gets it at once.
struct Lookahead {
  double seconds = 0;
  int64_t frames = 0;
};

/// Decides, for one stream, which frames and parts of frames the detector has to see, and gives every frame
/// its boxes. Frames are counted from 0.
class DetectorScheduler {
 public:
  /// The detector's side. Boxes are in the frame's pixels.
  struct Detector {
    /// Gives the boxes in `regions` of a frame that has no result yet, best first, or nothing if the detector
    /// is not to be had. `staleness` is the agreement that the frame is expected to lose without them.
    std::function<std::optional<std::vector<Finding>>(int64_t frame, std::span<const Box> regions,
                                                      double staleness)>
        run;
    std::function<std::optional<RegionGrid>(int64_t frame)> grid;
    double notice = 0;  ///< A run that the age limit calls for is asked for this many seconds early.
  };

  enum class Exit {
    skipped,
    regions,
    whole,
    audited,   ///< Whole, although the first exit thought its boxes good enough.
    deferred,  ///< The detector was wanted but not to be had, and the tracked boxes still serve.
    dropped,   ///< The same, and they do not.
  };

  struct Result : TrackedBoxes {
    int64_t frame;
    Exit exit;
    double share;  ///< Of a whole run.
  };

  explicit DetectorScheduler(SchedulerOptions options);

  /// Takes the next frame. If the detector throws, either `resume`, or else give the open frames up and go
  /// on.
  void push(SmallFrame frame, double time, const Detector& detector, const Lookahead& lookahead = {});
  bool is_interrupted() const { return is_interrupted_; }
  /// Makes the runs that the newest frame calls for.
  void resume(const Detector& detector);
  /// Gives all frames their results, and ends the tracks. The next frame will be taken as the first.
  void finish(const Detector& detector);
  /// The same without the detector.
  void end_scene();
  /// The next result, if it is ready.
  std::optional<Result> pop();
  /// The tracks that have ended after the last result.
  std::vector<int> take_left() { return ids_.take_left(); }

  int64_t next_frame() const { return next_frame_; }
  const Audit& audit() const { return audit_; }

 private:
  struct Settled {
    int64_t frame;
    double time;
    float scale;
    Box bounds;
    std::vector<Guess> guesses;
    Exit exit;
    double share;
  };

  void start_scene(MotionFrame frame, const Detector& detector);
  void continue_scene(MotionFrame frame);
  /// If the newest frame calls for the detector, runs it, settles all frames and returns true.
  bool run_on_newest(const Detector& detector, bool looks_ahead);
  /// Settles the oldest frames, which may wait no longer.
  void make_room(const Detector& detector);
  bool has_usable_boxes(int64_t frame) const;
  /// The agreement that a frame is expected to lose as it stands.
  double staleness(int64_t frame) const;
  /// Whether the newest frame needs a whole run whatever it shows.
  bool is_due(double notice) const;
  RunPlan plan(int64_t frame, double price, double to_beat = 0) const;
  /// False if the detector was not to be had.
  bool run(int64_t frame, std::vector<Box> regions, const Detector& detector);
  /// Runs the detector on the open frames for as long as that pays.
  void refine(const Detector& detector);
  void settle(int64_t last, Exit unseen = Exit::skipped);

  SchedulerOptions options_;
  Lookahead lookahead_;
  bool is_interrupted_ = false;
  BackgroundModel background_;
  Audit audit_;
  TrackIds ids_;
  std::optional<OpenSpan> span_;
  std::optional<RunPlanner> planner_;
  std::deque<Settled> settled_;
  std::vector<Box> objects_;  ///< Of the newest frame.
  int64_t next_frame_ = 0, next_serial_ = 0;
  int64_t first_held_frame_ = 0;  ///< Results from here on wait for hindsight.
  struct WholeRun {
    int64_t frame;
    double time;
  };
  std::optional<WholeRun> last_whole_;

  double speck_seconds_ = 0;
};

}  // namespace offramp
