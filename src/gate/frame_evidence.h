#pragma once

#include "gate/scene_statistics.h"

namespace offramp {

/// How far a place in a frame is from the detector runs that saw it.
struct Gap {
  float frames_since = 0, seconds_since = 0;
  float frames_until = INFINITY;

  bool has_future() const { return std::isfinite(frames_until); }
};

/// A peak of change that no box accounts for.
struct Spot {
  Eigen::Index x, y;  ///< Its cell.
  Box extent{};       ///< Of the change that it is part of.
  Gap gap{};
  /// It is a speck in a picture that is otherwise still, in a place that few runs have looked at.
  bool is_untried = false;
};

/// All that the tiny TEEM knows of one frame.
struct FrameEvidence {
  FrameEvidence(const MotionFrame& frame, const Change& change, Tracker& tracker, const FrameWindow& frames,
                const SceneStatistics& statistics, const Floats& watched);

  Gap gap_of(const TrackPoint& point) const;

  const MotionFrame& frame;
  const Change& change;
  const SceneStatistics& statistics;
  std::vector<PlacedTrack> tracks;
  ChangeMaps maps;
  Floats novel, novel_solid;  ///< Beyond what has been harmless.
  std::vector<Spot> spots;
  Gap gap;  ///< From the whole runs.
};

}  // namespace offramp
