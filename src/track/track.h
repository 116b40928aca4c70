#pragma once

#include <memory>
#include <vector>

#include "offramp/agreement.h"
#include "track/appearance.h"
#include "track/kalman_filter.h"
#include "track/path.h"

namespace offramp {

/// One of the detector's boxes.
struct Finding {
  Detection detection;
  /// Its score, on a scale that puts its class's minimum at `kUsualMinScore`.
  float strength;

  bool is_clear() const { return strength >= kUsualMinScore; }
};

/// A finding in the small frame's pixels, and where the picture leads from it in each direction.
struct Sighting : Finding {
  int64_t serial;
  int64_t frame;
  double time;
  Eigen::Vector2f camera;
  Appearance appearance;
  bool is_cut;   ///< By the frame's border.
  bool is_part;  ///< It lies within a better box of its class.
  std::optional<Path> forward{}, backward{};

  /// Where it would be in another frame if only the camera had moved.
  Box box_in(const MotionFrame& other) const { return moved(detection.box, other.camera - camera); }
};

/// A detector run that could have seen a track.
struct Check {
  int64_t frame = 0;
  double time = 0;
  bool is_whole = true;             ///< Otherwise it saw regions, in which scores are less sure.
  std::shared_ptr<Sighting> hit{};  ///< Null if it did not.
};

/// What the detector has said of a track.
struct TrackRecord {
  int hits = 0, clear_hits = 0;
  double born_at = 0;
  int misses = 0;          ///< Runs since the last hit.
  double lost_since = 0;   ///< The time of the first of those.
  double moved_at = -1e9;  ///< When it was last found away from where it had rested.
  bool is_confirmed = false;
  std::optional<double> first_clear_at{};
  float whole_strength = 0;    ///< In the last whole run, or at its start if none has been since.
  float recent_strength = 0;   ///< Over the last few runs; a miss counts as 0.
  float lasting_strength = 0;  ///< The same over some tens of runs.
  float error = 0.3F;          ///< A running mean of 1 - IoU between the followed box and the next hit.
  float purity = 1;            ///< The share of the votes that its class has.
};

/// A track in one frame.
struct TrackPoint {
  Box box;                      ///< Perhaps partly outside the frame.
  const Check *before, *after;  ///< The nearest at or before the frame, and after it. One may be null.
  const Sighting *from, *to;    ///< The same for hits.
  const Sighting* nearest;      ///< Of those two.
  PathPoint path;               ///< From the nearest.
  float disagreement = 0;       ///< 1 - IoU between the paths from both sides.
  float drift = 0;              ///< 1 - IoU between the better path's end and the hit there.
};

/// One object. Its boxes are in the small frame's pixels. Copies share the sightings.
class Track {
 public:
  /// `earlier` is the last run that would have seen it, had it been there.
  Track(const Check& first, const std::optional<Check>& earlier, std::optional<int64_t> elder);

  /// `followed` is where its path had led.
  void hit(const Check& check, const Box& followed);
  void miss(const Check& check);
  /// Forgets what matters only before that frame.
  void forget_until(int64_t frame);

  /// Between two hits, it is filled in from both sides. Empty before the track began.
  std::optional<TrackPoint> at(const FrameWindow& frames, int64_t frame) const;

  /// Lasts as long as the track does.
  int64_t key() const { return key_; }
  Sighting& last_hit() const { return *last_hit_; }
  const TrackRecord& record() const { return record_; }
  const KalmanFilter& filter() const { return filter_; }
  const Appearance& appearance() const { return appearance_; }
  /// The latest clear finding of the class that it mostly had; until there is one, a faint one.
  const Finding& verdict() const { return votes_[winner_].finding; }
  bool has_had_class_of(const Detection& found) const;
  bool is_moving(double time) const;
  /// While it is young, the key of the track on whose object it seemed to begin.
  std::optional<int64_t> elder(double time) const;

  bool shown = false;  ///< In the last frame that was judged.

 private:
  struct Vote {
    Finding finding;
    float weight = 0;
  };

  void note_strength(float strength);
  void vote(const Sighting& finding);

  int64_t key_;
  std::optional<int64_t> elder_;
  std::vector<Check> checks_;
  std::shared_ptr<Sighting> last_hit_;
  TrackRecord record_;
  KalmanFilter filter_;  ///< With the camera's motion taken out.
  Appearance appearance_;
  Box rest_;  ///< Where it has been since it last moved, likewise.
  std::vector<Vote> votes_;
  size_t winner_ = 0;
};

}  // namespace offramp
