#pragma once

#include "track/tracker.h"

namespace offramp {

/// A mean difference, in grey levels, below which a cell has not changed.
inline constexpr float kLeastChange = 0.4F;

/// From the small frame's pixels.
inline Box in_cells(const Box& box) { return box.scaled(1.0F / SmallFrame::kCell, 1.0F / SmallFrame::kCell); }

/// What has changed in each cell of the small frame, and how much of the cell the tracks cover.
struct ChangeMaps {
  /// `watched` is the share of each cell in which changes count.
  ChangeMaps(const BackgroundModel& background, const std::vector<Track>& tracks, const Floats& watched);

  Floats changed;  ///< Since the reference.
  /// Outside the shown boxes, of now and of the reference.
  Floats unexplained, solid, edges, colour, motion, foreground;
  Floats under_shown, under_moving, under_faint;
};

/// What one camera has taught: where change is harmless, and where objects come from.
struct SceneStatistics {
  SceneStatistics(Eigen::Index rows, Eigen::Index columns);

  void see_frame(const ChangeMaps& maps);
  /// After a detector run. `before` are the maps of its frame, and `news` the boxes that nobody expected.
  void see_run(const ChangeMaps& before, const std::vector<Box>& news, const std::vector<Detection>& found);

  Floats harmless;  ///< The unexplained change of runs that found nothing new there.
  Floats harmless_solid;
  Floats restless;   ///< The usual motion outside the boxes.
  Floats idle_runs;  ///< How many runs have lately looked at change there, and found nothing new.
  Floats births, visits;
  float runs = 0;
  float news_rate = 0.3F;        ///< The share of recent runs that found something new.
  float log_object_side = 3.5F;  ///< Of the smallest sure box of a run.
};

}  // namespace offramp
