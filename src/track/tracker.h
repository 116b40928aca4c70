#pragma once

#include <span>
#include <vector>

#include "track/track.h"

namespace offramp {

/// A stream's objects: followed by image motion, and corrected whenever the detector runs.
class Tracker {
 public:
  /// More detections than this in a frame are refused, unless the others are faint.
  static constexpr size_t kMostTracks = 1000;

  explicit Tracker(float min_score) : min_score_(min_score) {}

  void follow(const Scenery& scenery);
  /// Takes the detector's boxes for the current frame, best first, and makes that frame the reference.
  void correct(std::span<const Detection> found, Scenery& scenery);
  /// Only a track that has scored the minimum can be shown, and a steady one cannot be hidden.
  void show(size_t index, bool shown);
  void adjust(size_t index, const Edges& shares) { tracks_[index].adjust(shares); }
  /// Drops all tracks. No id is used again.
  void clear() { tracks_.clear(); }

  /// Some are too faint to be shown, and are followed in case they grow clear.
  const std::vector<Track>& tracks() const { return tracks_; }
  /// The shown tracks, best first and clipped to `bounds`.
  std::vector<Detection> shown(const Box& bounds) const;

 private:
  std::vector<int> match(std::span<const Detection> found, const Box& bounds) const;
  void show_if_clear(Track& track);

  float min_score_;
  int next_id_ = 1;
  std::vector<Track> tracks_;
};

}  // namespace offramp
