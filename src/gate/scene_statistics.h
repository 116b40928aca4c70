#pragma once

#include "gate/seen_view.h"
#include "track/tracker.h"

namespace offramp {

/// A mean difference, in grey levels, below which a cell has not changed.
inline constexpr float kLeastChange = 0.4F;

/// A track in one frame.
struct PlacedTrack {
  Track* track;
  TrackPoint point;
  /// It has scored the minimum, and a run next to this frame found it.
  bool is_expected;
};

/// By cell, what has changed in a frame that no moving object accounts for.
struct ChangeMaps {
  /// `watched` is the share of each cell in which changes count.
  ChangeMaps(const MotionFrame& frame, const Change& change, const std::vector<PlacedTrack>& tracks,
             const Floats& watched);

  Floats levels, solid, edges, colour, motion, foreground;
  /// The shares of the cells that tracks cover.
  Floats under_moving, under_resting, under_faint;
};

/// What one camera has taught: where change is harmless, and where objects come from.
struct SceneStatistics {
  SceneStatistics(Eigen::Index rows, Eigen::Index columns);

  void see_frame(const ChangeMaps& maps, double seconds);
  /// `before` are the maps of the run's frame, and `news` the boxes that nobody expected.
  void see_run(const ChangeMaps& before, const DetectorRun& run, const std::vector<Box>& news);

  Floats harmless;  ///< The change at runs that found nothing new there.
  Floats harmless_solid;
  Floats restless;   ///< The usual motion outside the boxes.
  Floats idle_runs;  ///< How many runs have lately looked at change there, and found nothing new.
  Floats births, visits;
  float news_rate = 0.3F;                ///< The share of recent runs that found something new.
  float newcomer_strength = kSureScore;  ///< The mean of those new boxes.
  float log_object_side = 3.5F;          ///< Of the smallest clear box of a run.
};

}  // namespace offramp
