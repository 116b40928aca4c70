#include "gate/frame_evidence.h"

namespace offramp {
namespace {

constexpr size_t kMostSpots = 16, kMostSpecks = 2;
/// A spot's extent ends where the change falls below this share of its peak.
constexpr float kExtentShare = 0.15F;

std::vector<PlacedTrack> place_tracks(Tracker& tracker, const FrameWindow& frames, const MotionFrame& frame) {
  const auto found = [](const Check* check) { return check != nullptr && check->hit; };
  std::vector<PlacedTrack> placed;
  for (Track& track : tracker.tracks()) {
    const std::optional<TrackPoint> point = track.at(frames, frame.index);
    if (!point || has_left(point->box, frame.bounds)) continue;
    const bool in_run = point->before != nullptr && point->before->frame == frame.index;
    placed.push_back(
        {&track, *point,
         track.verdict().is_clear() && (found(point->before) || (found(point->after) && !in_run))});
  }
  return placed;
}

Gap gap_around(const Box& box, const MotionFrame& frame, const std::vector<DetectorRun>& runs) {
  constexpr float kLongAgo = 1e4F;
  Gap gap{kLongAgo, kLongAgo};
  for (const DetectorRun& run : runs) {
    if (!run.covers(box, frame.bounds)) continue;
    const auto frames = static_cast<float>(run.frame - frame.index),
               seconds = static_cast<float>(run.time - frame.time);
    if (frames > 0) return {gap.frames_since, gap.seconds_since, frames};
    gap = {-frames, -seconds};
  }
  return gap;
}

/// Widens a box of cells on each side for as long as the change goes on there.
Box extent_around(const Spot& spot, const Floats& salience) {
  const float least = std::max(kLeastChange, salience(spot.y, spot.x) * kExtentShare);
  Box box = Box{0, 0, 1, 1}.moved(spot.x, spot.y);
  for (Box before; before != box;) {
    before = box;
    for (const Box& strip :
         {Box{box.x1 - 1, box.y1, box.x1, box.y2}, Box{box.x2, box.y1, box.x2 + 1, box.y2},
          Box{box.x1, box.y1 - 1, box.x2, box.y1}, Box{box.x1, box.y2, box.x2, box.y2 + 1}}) {
      if ((within(salience, strip) >= least).any()) box = box.joined(strip);
    }
  }
  return box.scaled(kCell, kCell);
}

/// Whether few runs have yet looked at change here. The border, where objects come in bit by bit, gets more.
bool is_untried(const Spot& spot, const ChangeMaps& maps, const SceneStatistics& statistics) {
  constexpr float kRuns = 1.5F, kRunsAtBorder = 5.5F;
  const bool at_border =
      std::min({spot.x, spot.y, maps.levels.cols() - 1 - spot.x, maps.levels.rows() - 1 - spot.y}) <= 1;
  const float tried = within(statistics.idle_runs, Box{-3, -3, 4, 4}.moved(spot.x, spot.y)).maxCoeff();
  return maps.levels(spot.y, spot.x) + maps.colour(spot.y, spot.x) >= kLeastChange &&
         within(maps.under_moving, Box{-2, -2, 3, 3}.moved(spot.x, spot.y)).maxCoeff() == 0 &&
         tried < (at_border ? kRunsAtBorder : kRuns);
}

std::vector<Spot> find_spots(const ChangeMaps& maps, const SceneStatistics& statistics) {
  const Floats salience = maps.levels + maps.solid + maps.colour;
  const Floats novelty = salience / (1 + statistics.harmless + statistics.restless);
  std::vector<Spot> spots;
  for (Eigen::Index y = 0; y < salience.rows(); ++y) {
    for (Eigen::Index x = 0; x < salience.cols(); ++x) {
      const float here = salience(y, x);
      if (here >= kLeastChange && here >= within(salience, Box{-1, -1, 2, 2}.moved(x, y)).maxCoeff())
        spots.push_back({x, y});
    }
  }
  const auto kept = spots.begin() + std::min(spots.size(), kMostSpots);
  std::ranges::partial_sort(spots, kept, std::greater(),
                            [&](const Spot& spot) { return novelty(spot.y, spot.x); });
  spots.erase(kept, spots.end());
  for (Spot& spot : spots) {
    spot.extent = extent_around(spot, salience);
    spot.is_untried = spots.size() <= kMostSpecks && is_untried(spot, maps, statistics);
  }
  return spots;
}

}  // namespace

FrameEvidence::FrameEvidence(const MotionFrame& frame, const Change& change, Tracker& tracker,
                             const FrameWindow& frames, const SceneStatistics& statistics,
                             const Floats& watched)
    : frame(frame),
      change(change),
      statistics(statistics),
      tracks(place_tracks(tracker, frames, frame)),
      maps(frame, change, tracks, watched),
      novel((maps.levels + maps.colour - 2 * statistics.harmless).max(0)),
      novel_solid((maps.solid - 2 * statistics.harmless_solid).max(0)),
      spots(find_spots(maps, statistics)),
      gap(gap_around(frame.bounds, frame, tracker.runs())) {
  for (Spot& spot : spots)
    spot.gap = gap_around(Box{0, 0, 1, 1}.moved(spot.x, spot.y).scaled(kCell, kCell), frame, tracker.runs());
}

Gap FrameEvidence::gap_of(const TrackPoint& point) const {
  Gap own{gap.frames_since, gap.seconds_since};
  if (point.before != nullptr)
    own = {static_cast<float>(frame.index - point.before->frame),
           static_cast<float>(frame.time - point.before->time)};
  if (point.after == nullptr) return own;
  return {own.frames_since, own.seconds_since, static_cast<float>(point.after->frame - frame.index)};
}

}  // namespace offramp
