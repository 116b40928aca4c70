#include "track/tracker.h"

#include <ranges>

#include "offramp/error.h"
#include "track/assignment.h"

namespace offramp {
namespace {

/// An object that the detector has lost keeps its id for these seconds, in case it was only hidden.
constexpr float kSecondsToReturn = 2.5F;
/// The same if it seems to have walked out of the picture, and if it is parked.
constexpr double kSecondsOutside = 0.5, kSecondsParked = 30;
constexpr float kDoubleOverlap = 0.8F;
/// The IoU past which a faint box is a double, and past which a path has kept to its object.
constexpr float kFaintDoubleOverlap = 0.6F, kFollowedOverlap = 0.4F;
/// The closeness of a cut box to one that holds it.
constexpr float kHeldCloseness = 0.8F;
/// A new box may be a second one of a known object if this share of either lies in the other.
constexpr float kElderOverlap = 0.45F;
/// A fainter box starts no track where a better one of another class is.
constexpr float kTwinStrength = 0.55F;
/// The rest are logarithms of the odds that a box belongs to a track. They start from these.
constexpr float kPriorOdds = 8;
/// By picture: each of two paths that meet adds the first, or for a lost track the second, less the third.
constexpr float kPathOdds = 4.5F, kLostPathOdds = 3, kPathPrior = 9;
/// For each unit of the logarithm of the heights' ratio; the second if the frame cuts a box.
constexpr float kSizeOdds = 7, kCutSizeOdds = 1.5F;
/// For each unit by which the appearances differ less than the second.
constexpr float kLookOdds = 2, kUsualUnlikeness = 1.5F;
/// The same after a jolt.
constexpr float kJoltedOdds = 25, kJoltedUnlikeness = 0.15F;
/// Against a class that the track has had at times, and one that it never had.
constexpr float kOldClassOdds = 2, kNewClassOdds = 5;
/// Against each unit of strength short of sure, a track that was never clear, one with a single hit, and one
/// that lies outside the regions of the run.
constexpr float kStrengthOdds = 5, kFaintTrackOdds = 1.5F, kYoungTrackOdds = 1, kUncoveredOdds = 4;

/// Like IoU, but above 0 for boxes that lie side by side too. Of an object that is cut, one box may hold far
/// more than the other.
float closeness(const Box& a, const Box& b, bool is_cut) {
  if (a.area() == 0 || b.area() == 0) return 0;
  return std::max((iou(a, b) + iou(a.grown(2), b.grown(2))) / 2,
                  is_cut ? kHeldCloseness * std::max(share_in(a, b), share_in(b, a)) : 0);
}

/// The logarithm of the odds that `sighting` is of `track`, whose path has led to `followed`.
float affinity(const Track& track, const Box& followed, Sighting& sighting, const FrameWindow& frames) {
  Sighting& last = track.last_hit();
  const Box &box = sighting.detection.box, &bounds = frames.first().bounds;
  const double seconds = sighting.time - last.time;
  const float by_motion = track.filter().predicted(seconds).log_likelihood(
      centre_of(box) - sighting.camera, std::sqrt(side_of(box) * side_of(last.detection.box)));
  const int64_t meeting = std::max(last.frame, frames.first().index);
  const bool is_cut = last.is_cut || sighting.is_cut;
  const float paths = closeness(followed, box, is_cut) +
                      closeness(sighting.backward->at(frames, meeting).box.intersection(bounds),
                                last.forward->at(frames, meeting).box.intersection(bounds), is_cut);
  // A lost object's path has often caught on whatever hid it.
  const float by_picture = paths * (track.record().misses > 0 ? kLostPathOdds : kPathOdds) - kPathPrior;
  const float by_place = std::log(std::exp(by_motion) + std::exp(by_picture));

  const auto resized = [&](const Box& other) { return std::abs(std::log(box.height() / other.height())); };
  const float by_size =
      -std::min(resized(last.detection.box), resized(followed.area() > 0 ? followed : last.detection.box)) *
      (is_cut ? kCutSizeOdds : kSizeOdds);
  const float unlike = std::min(difference(track.appearance(), sighting.appearance),
                                difference(last.appearance, sighting.appearance));
  const bool was_jolted = last.forward->at(frames, sighting.frame).jolts > 0;
  const float by_look =
      was_jolted ? (kJoltedUnlikeness - unlike) * kJoltedOdds : (kUsualUnlikeness - unlike) * kLookOdds;
  const float by_class = same_class(track.verdict().detection, sighting.detection) ? 0
                         : track.has_had_class_of(sighting.detection)              ? -kOldClassOdds
                                                                                   : -kNewClassOdds;
  const float by_strength = (std::min(sighting.strength, kSureScore) - kSureScore) * kStrengthOdds -
                            (track.record().clear_hits > 0 ? 0 : kFaintTrackOdds) -
                            kYoungTrackOdds / static_cast<float>(track.record().hits);
  return kPriorOdds + by_place + by_size + by_look + by_class + by_strength;
}

bool has_ended(const Track& track, const PathPoint& point, const MotionFrame& frame) {
  const TrackRecord& record = track.record();
  if (has_left(point.box, frame.bounds) && frame.time - track.last_hit().time > kSecondsOutside) return true;
  if (record.misses == 0) return false;
  return record.clear_hits == 0 ||
         frame.time - record.lost_since >
             (is_parked(track, point, frame.time) ? kSecondsParked : kSecondsToReturn);
}

/// A track that began on a second box of a known object must not take that object over.
void let_elders_choose(const std::vector<Track>& tracks, const DetectorRun& run, Eigen::MatrixXf& gain) {
  for (int row = 0; row < gain.rows(); ++row) {
    const auto elder = std::ranges::find(tracks, tracks[row].elder(run.time), &Track::key);
    for (int column = 0; elder != tracks.end() && column < gain.cols(); ++column) {
      float& elders = gain(elder - tracks.begin(), column);
      if (run.sightings[column]->is_part) {
        elders /= 3;
      } else {
        elders = std::max(elders, gain(row, column));
        gain(row, column) /= 2;
      }
    }
  }
}

/// For an object that is new, from the frames just before.
std::optional<Eigen::Vector2f> first_velocity(Sighting& sighting, const FrameWindow& frames) {
  constexpr int64_t kFrames = 3;
  if (sighting.frame == frames.first().index) return std::nullopt;
  const PathPoint& before =
      sighting.backward->at(frames, std::max(sighting.frame - kFrames, frames.first().index));
  return before.mismatch < 0.5F ? std::optional(before.velocity) : std::nullopt;
}

}  // namespace

bool DetectorRun::covers(const Box& box, const Box& bounds) const {
  const Box visible = box.intersection(bounds);
  return regions.empty() || std::ranges::any_of(regions, [&](const Box& region) {
           return visible.area() > 0 && share_in(visible, region) > 0.95F;
         });
}

bool is_parked(const Track& track, const PathPoint& point, double time) {
  constexpr double kSecondsToPark = 2;
  return track.record().hits >= 3 && time - track.record().born_at >= kSecondsToPark &&
         !track.is_moving(time) && point.wear < 0.3F && track.record().lasting_strength >= kUsualMinScore;
}

std::vector<std::shared_ptr<Sighting>> sightings_of(std::vector<Finding> findings, const MotionFrame& frame,
                                                    int64_t& next_serial) {
  constexpr size_t kMost = Tracker::kMostTracks;
  if (findings.size() > kMost && findings[kMost].is_clear())
    throw InputError("the detector gave over ", kMost, " boxes for one frame; raise the minimum score");
  std::vector<std::shared_ptr<Sighting>> sightings;
  for (Finding& finding : findings | std::views::take(kMost)) {
    const Box box = finding.detection.box = frame.shrunk(finding.detection.box);
    const float most_overlap = finding.is_clear() ? kDoubleOverlap : kFaintDoubleOverlap;
    if (std::ranges::any_of(sightings, [&](const auto& better) {
          return iou(better->detection.box, box) > most_overlap &&
                 same_class(better->detection, finding.detection);
        }))
      continue;
    const bool is_part = std::ranges::any_of(sightings, [&](const auto& better) {
      return share_in(box, better->detection.box) > kDoubleOverlap &&
             same_class(better->detection, finding.detection);
    });
    sightings.push_back(std::make_shared<Sighting>(
        Sighting{std::move(finding), next_serial++, frame.index, frame.time, frame.camera,
                 appearance_of(frame, box), cut_edges(box, frame.bounds).any(), is_part}));
  }
  return sightings;
}

std::optional<Check> Tracker::last_look_for(Sighting& sighting, const FrameWindow& frames) const {
  for (const DetectorRun& run : runs_ | std::views::reverse) {
    const Box& then = sighting.backward->at(frames, std::max(run.frame, frames.first().index)).box;
    if (run.covers(then, frames.first().bounds)) return run.check();
  }
  return std::nullopt;
}

void Tracker::take(const DetectorRun& run, const FrameWindow& frames) {
  const MotionFrame& frame = frames[run.frame];
  std::vector<PathPoint> ends;
  ends.reserve(tracks_.size());
  for (const Track& track : tracks_) ends.push_back(track.last_hit().forward->at(frames, run.frame));
  for (const auto& sighting : run.sightings) {
    const Box& box = sighting->detection.box;
    if (!sighting->backward)
      sighting->backward.emplace(frame, box, Path::kBackward, likely_velocity(ends, box));
  }

  Eigen::MatrixXf gain = Eigen::MatrixXf::Zero(std::ssize(tracks_), std::ssize(run.sightings));
  for (int row = 0; row < gain.rows(); ++row) {
    const Track& track = tracks_[row];
    const bool is_overdue = track.record().misses > 0 && has_ended(track, ends[row], frame);
    // A track that the run was not meant for is most likely where its path says.
    const float elsewhere =
        track.record().misses > 0 || run.covers(ends[row].box, frame.bounds) ? 0 : kUncoveredOdds;
    for (int column = 0; !is_overdue && column < gain.cols(); ++column) {
      Sighting& sighting = *run.sightings[column];
      const float odds =
          affinity(track, ends[row].box.intersection(frame.bounds), sighting, frames) - elsewhere;
      gain(row, column) = odds > 0 ? odds : 0;
    }
  }
  let_elders_choose(tracks_, run, gain);
  const std::vector<int> partners = best_assignment(gain);
  std::vector<bool> taken(run.sightings.size());
  for (size_t index = 0; index < partners.size(); ++index) {
    Track& track = tracks_[index];
    if (partners[index] < 0) {
      if (run.covers(ends[index].box, frame.bounds)) track.miss(run.check());
      continue;
    }
    taken[partners[index]] = true;
    const auto& sighting = run.sightings[partners[index]];
    const Box followed = ends[index].box.intersection(frame.bounds);
    track.hit(run.check(sighting), followed);
    if (sighting->forward) continue;
    const bool was_followed = iou(followed, sighting->detection.box) > kFollowedOverlap;
    sighting->forward.emplace(frame, sighting->detection.box, Path::kForward,
                              was_followed ? ends[index].velocity : track.filter().velocity());
  }
  for (size_t index = 0; index < taken.size(); ++index) {
    if (taken[index]) continue;
    Sighting& sighting = *run.sightings[index];
    const auto is_twin = [&](const auto& better) {
      return iou(better->detection.box, sighting.detection.box) > 0.5F;
    };
    if (sighting.strength < kTwinStrength &&
        std::ranges::any_of(run.sightings | std::views::take(index), is_twin))
      continue;
    if (!sighting.forward)
      sighting.forward.emplace(frame, sighting.detection.box, Path::kForward,
                               first_velocity(sighting, frames));
    const auto elder = std::ranges::find_if(tracks_, [&](const Track& track) {
      const Detection& seen = track.last_hit().detection;
      return track.last_hit().frame == run.frame && track.record().born_at < run.time &&
             same_class(seen, sighting.detection) &&
             std::max(share_in(seen.box, sighting.detection.box),
                      share_in(sighting.detection.box, seen.box)) > kElderOverlap;
    });
    const std::optional<int64_t> elder_key =
        elder == tracks_.end() ? std::nullopt : std::optional(elder->key());
    tracks_.emplace_back(run.check(run.sightings[index]), last_look_for(sighting, frames), elder_key);
  }
  runs_.push_back({run.frame, run.time, run.regions});
}

std::vector<int64_t> Tracker::settle(const FrameWindow& frames, int64_t frame) {
  constexpr size_t kMostRuns = 64;
  std::vector<int64_t> ended;
  std::erase_if(tracks_, [&](const Track& track) {
    if (!has_ended(track, track.last_hit().forward->at(frames, frame), frames[frame])) return false;
    ended.push_back(track.key());
    return true;
  });
  for (Track& track : tracks_) track.forget_until(frame);
  for (size_t index = runs_.size(); index-- > 0;) {
    if (!runs_[index].regions.empty() && runs_.size() - index < kMostRuns) continue;
    runs_.erase(runs_.begin(), runs_.begin() + static_cast<std::ptrdiff_t>(index));
    break;
  }
  return ended;
}

}  // namespace offramp
