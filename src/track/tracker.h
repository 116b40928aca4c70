#pragma once

#include "track/track.h"

namespace offramp {

/// One run of the detector. Its boxes are in the small frame's pixels.
struct DetectorRun {
  int64_t frame;
  double time;
  std::vector<Box> regions;  ///< Empty for the whole frame.
  std::vector<std::shared_ptr<Sighting>> sightings{};

  /// Whether it saw all of `box` that is in the frame.
  bool covers(const Box& box, const Box& bounds) const;
  Check check(std::shared_ptr<Sighting> hit = {}) const {
    return {frame, time, regions.empty(), std::move(hit)};
  }
};

/// Joins the boxes of detector runs into tracks. A copy can try the latest runs again with another among
/// them.
class Tracker {
 public:
  /// More clear detections than this in a frame are refused.
  static constexpr size_t kMostTracks = 1000;

  /// Takes runs in the order of their frames, which must be in the window.
  void take(const DetectorRun& run, const FrameWindow& frames);
  /// Nothing will be asked of the frames before this one any more. Returns the keys of the tracks that end.
  std::vector<int64_t> settle(const FrameWindow& frames, int64_t frame);

  /// Some are too faint to be shown, and are followed in case they grow clear.
  std::vector<Track>& tracks() { return tracks_; }
  const std::vector<Track>& tracks() const { return tracks_; }
  /// The runs since the last whole one that is settled, without their sightings.
  const std::vector<DetectorRun>& runs() const { return runs_; }

 private:
  std::optional<Check> last_look_for(Sighting& sighting, const FrameWindow& frames) const;

  std::vector<Track> tracks_;
  std::vector<DetectorRun> runs_;
};

/// Whether it has been found in one place for several runs, and still looks the same. Such an object is more
/// likely there than not, whatever the detector says of one frame.
bool is_parked(const Track& track, const PathPoint& point, double time);

/// The sightings of a run's findings, which are best first and in the frame's pixels. Of two boxes of one
/// class in one place, the fainter is left out. They are numbered from `next_serial`.
std::vector<std::shared_ptr<Sighting>> sightings_of(std::vector<Finding> findings, const MotionFrame& frame,
                                                    int64_t& next_serial);

}  // namespace offramp
