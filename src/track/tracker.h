#pragma once

#include <optional>
#include <span>
#include <vector>

#include "track/track.h"

namespace offramp {

/// A stream's objects: followed by image motion, and corrected whenever the detector runs. Boxes are in
/// the small frame's pixels.
class Tracker {
 public:
  /// More detections than this in a frame are refused, unless the others are faint.
  static constexpr size_t kMostTracks = 1000;

  explicit Tracker(float min_score) : min_score_(min_score) {}

  /// Takes the next frame. False if it is the first, or has a new size: the tracks then end, and no id is
  /// used again.
  bool follow(SmallFrame next);
  /// The next frame will be taken as the first.
  void forget_scene() { background_.reset(); }
  /// Takes the detector's boxes for the current frame, best first, and makes that frame the reference.
  void correct(std::span<const Detection> found);
  /// Only a track that has scored the minimum can be shown, and a steady one cannot be hidden.
  void show(size_t index, bool shown);
  void adjust(size_t index, const Edges& shares) { tracks_[index].adjust(shares); }

  /// Some are too faint to be shown, and are followed in case they grow clear.
  const std::vector<Track>& tracks() const { return tracks_; }
  /// The shown tracks, best first and clipped to the frame.
  std::vector<Detection> shown() const;
  const BackgroundModel& background() const { return *background_; }
  const SmallFrame& frame() const { return background_->frame(); }

 private:
  std::vector<int> match(std::span<const Detection> found) const;
  void show_if_clear(Track& track);

  float min_score_;
  int next_id_ = 1;
  std::optional<BackgroundModel> background_;
  std::vector<Track> tracks_;
};

}  // namespace offramp
