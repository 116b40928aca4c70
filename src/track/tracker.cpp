#include "track/tracker.h"

#include <climits>

#include "offramp/agreement.h"
#include "offramp/error.h"
#include "track/assignment.h"

namespace offramp {
namespace {

/// An object that the detector has lost keeps its id this long, in case it was only hidden.
constexpr int kFramesToReturn = 15;
/// A shown track stays shown through faint detections, until its mean score is this share of the minimum.
constexpr float kFadedShare = 0.7F;
/// Runs in a row that may fail to find a track.
constexpr int kMostMisses = 2, kMostSteadyMisses = 4;

bool has_left(const Track& track, const Box& bounds) {
  const Box visible = track.box().intersection(bounds);
  constexpr float kLeastVisible = 0.1F;
  return visible.area() < kLeastVisible * std::min(track.box().area(), bounds.area());
}

/// 0 if `found` cannot be the object of `track`, whose visible part is `box`.
float affinity(const Track& track, const Box& box, const Detection& found, float min_score) {
  // The grown boxes let a track that has slipped off its object find it again.
  const float overlap = (iou(box, found.box) + iou(box.grown(2), found.box.grown(2))) / 2;
  const bool alike = found.class_id == track.detection().class_id;
  const float least_overlap = !alike ? 0.6F : found.score < min_score ? 0.3F : 0.1F;
  if (overlap < least_overlap) return 0;
  return (overlap + 0.3F) * (found.score + 0.2F) * (alike ? 1 : 0.3F) * (track.shown ? 1 : 0.7F);
}

/// Such an object is more likely there than not, whatever the detector says of one frame.
bool is_steady(const Track& track) { return track.is_parked() && track.record().lasting_score >= 0.7F; }

}  // namespace

bool Tracker::follow(SmallFrame next) {
  if (!background_ || next.bounds != frame().bounds || next.factor != frame().factor) {
    background_.emplace(next);
    tracks_.clear();
    return false;
  }
  background_->advance(std::move(next));
  for (Track& track : tracks_) track.follow(*background_);
  std::erase_if(tracks_,
                [&](const Track& track) { return has_left(track, frame().bounds) || track.is_overdue(); });
  return true;
}

std::vector<int> Tracker::match(std::span<const Detection> found) const {
  Eigen::MatrixXf gain(tracks_.size(), found.size());
  for (int row = 0; row < gain.rows(); ++row) {
    for (int column = 0; column < gain.cols(); ++column) {
      gain(row, column) =
          affinity(tracks_[row], tracks_[row].box().intersection(frame().bounds), found[column], min_score_);
    }
  }
  return best_assignment(gain);
}

void Tracker::show(size_t index, bool shown) {
  Track& track = tracks_[index];
  track.shown = track.id >= 0 && (shown || (track.shown && is_steady(track)));
}

void Tracker::show_if_clear(Track& track) {
  const float score = track.detection().score;
  if (score >= min_score_) {
    track.reported_score = score;
    // A box that was judged unreliable does not come back for the one frame.
    track.shown = track.shown || track.id < 0 || score >= kSureScore || track.record().mean_score >= 0.8F;
    if (track.id < 0) track.id = next_id_++;
  } else {
    track.shown = track.shown && (is_steady(track) || track.record().mean_score >= kFadedShare * min_score_);
  }
}

void Tracker::correct(std::span<const Detection> found) {
  if (found.size() > kMostTracks && found[kMostTracks].score >= min_score_) {
    throw InputError("the detector gave over ", kMostTracks, " boxes for one frame; raise the minimum score");
  }
  found = found.first(std::min(found.size(), kMostTracks));
  BackgroundModel& background = *background_;
  const std::vector<int> partners = match(found);
  std::vector<bool> taken(found.size());
  std::vector<Track> kept, missed;
  for (size_t index = 0; index < tracks_.size(); ++index) {
    Track& track = tracks_[index];
    if (partners[index] < 0) {
      missed.push_back(std::move(track));
      continue;
    }
    taken[partners[index]] = true;
    track.hit(found[partners[index]], background);
    show_if_clear(track);
    kept.push_back(std::move(track));
  }
  const auto duplicates = [&](const Box& box) {
    return std::ranges::any_of(kept, [&](const Track& other) { return iou(other.box(), box) > 0.5F; });
  };
  for (size_t index = 0; index < found.size(); ++index) {
    if (taken[index] || (found[index].score < min_score_ && duplicates(found[index].box))) continue;
    show_if_clear(kept.emplace_back(found[index], background));
  }
  for (Track& track : missed) {
    const bool parked = track.is_parked(), steady = is_steady(track);
    track.miss(parked ? INT_MAX : kFramesToReturn);
    track.shown = track.shown && steady;
    if (track.id < 0 || track.record().misses > (steady ? kMostSteadyMisses : kMostMisses) ||
        duplicates(track.box()))
      continue;
    kept.push_back(std::move(track));
  }
  tracks_ = std::move(kept);

  std::vector<Box> boxes;
  for (const Track& track : tracks_) {
    if (!track.is_fixture() && (track.shown || track.record().misses == 0)) boxes.push_back(track.box());
  }
  background.set_reference(boxes);
  for (Track& track : tracks_) track.restart(background);
}

std::vector<Detection> Tracker::shown() const {
  const Box& bounds = frame().bounds;
  std::vector<Detection> boxes;
  for (const Track& track : tracks_) {
    if (!track.shown || track.box().intersection(bounds).area() == 0) continue;
    boxes.push_back({track.box().intersection(bounds), track.reported_score, track.detection().class_id,
                     track.detection().label, track.id});
  }
  std::ranges::stable_sort(boxes, std::greater(), &Detection::score);
  return boxes;
}

}  // namespace offramp
