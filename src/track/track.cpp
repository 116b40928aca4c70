#include "track/track.h"

#include <cmath>
#include <ranges>

namespace offramp {
namespace {

constexpr double kSecondsToRest = 2, kSecondsToConfirm = 0.5, kSecondsOfYouth = 1;
/// A path counts for 1/e as much if it ends this far from the next hit, as 1 - IoU.
constexpr float kUsualDrift = 0.4F;
/// The say of a straight line between two hits, beside that of a path that ends right on them.
constexpr float kLineWeight = 0.1F;
/// The share of a new box's appearance that its track takes on.
constexpr float kAppearanceRate = 0.25F;

/// Blends the paths from two hits, each bent so as to end on the other, and the straight line between them.
void fill_in(const FrameWindow& frames, const MotionFrame& frame, Sighting& from, Sighting& to,
             TrackPoint& point) {
  const Box& bounds = frame.bounds;
  // What lies before the window is settled, and its first frame stands in for an earlier hit.
  const MotionFrame& start = frames[std::max(from.frame, frames.first().index)];
  const Box first = from.forward->at(frames, start.index).box.intersection(bounds);
  const Box& last = to.detection.box;
  const float along =
      to.time > start.time ? static_cast<float>((frame.time - start.time) / (to.time - start.time)) : 0.5F;
  const PathPoint forward = from.forward->at(frames, frame.index),
                  backward = to.backward->at(frames, frame.index);
  const Box forward_end = from.forward->at(frames, to.frame).box.intersection(bounds);
  const Box backward_end = to.backward->at(frames, start.index).box.intersection(bounds);
  const Box ahead = forward.box.intersection(bounds), behind = backward.box.intersection(bounds);

  const Eigen::Vector2f shake = frame.camera - start.camera - (to.camera - start.camera) * along;
  const Box line = moved(box_of(edges_of(first) * (1 - along) + edges_of(last) * along), shake);
  const float forward_drift = 1 - iou(forward_end, last), backward_drift = 1 - iou(backward_end, first);
  const auto weight = [](float drift, float distance) {
    return std::exp(-std::pow(drift / kUsualDrift, 2.0F) * distance) * (1 - distance);
  };
  const float forward_weight = weight(forward_drift, along),
              backward_weight = weight(backward_drift, 1 - along);

  const Box blend = box_of(
      ((edges_of(ahead) + (edges_of(last) - edges_of(forward_end)) * along) * forward_weight +
       (edges_of(behind) + (edges_of(first) - edges_of(backward_end)) * (1 - along)) * backward_weight +
       edges_of(line) * kLineWeight) /
      (forward_weight + backward_weight + kLineWeight));
  point.box = blend.area() > 0 ? blend : line.area() > 0 ? line : last;
  const bool is_early = frame.index - from.frame < to.frame - frame.index;
  point.nearest = is_early ? &from : &to;
  point.path = is_early ? forward : backward;
  point.disagreement = 1 - iou(ahead, behind);
  point.drift = std::min(forward_drift, backward_drift);
}

}  // namespace

Track::Track(const Check& first, const std::optional<Check>& earlier, std::optional<int64_t> elder)
    : key_(first.hit->serial),
      elder_(elder),
      last_hit_(first.hit),
      filter_(centre_of(last_hit_->detection.box) - last_hit_->camera),
      appearance_(last_hit_->appearance),
      rest_(moved(last_hit_->detection.box, -last_hit_->camera)) {
  if (earlier) checks_.push_back(*earlier);
  checks_.push_back(first);
  record_.born_at = first.time;
  record_.recent_strength = record_.whole_strength = last_hit_->strength;
  note_strength(last_hit_->strength);
  vote(*last_hit_);
}

void Track::note_strength(float strength) {
  constexpr float kRecentShare = 0.4F;
  constexpr int kLastingRuns = 30;
  record_.recent_strength += (strength - record_.recent_strength) * kRecentShare;
  record_.lasting_strength +=
      (strength - record_.lasting_strength) / static_cast<float>(std::min(record_.hits + 1, kLastingRuns));
}

void Track::vote(const Sighting& finding) {
  constexpr float kFade = 0.97F;  // A run. So a wrong start does not last for ever.
  ++record_.hits;
  record_.clear_hits += finding.is_clear() ? 1 : 0;
  // An object that is only partly in view often gets several boxes, each for a moment.
  if (finding.is_clear() && !finding.is_part && !elder(finding.time)) {
    record_.first_clear_at = record_.first_clear_at.value_or(finding.time);
    record_.is_confirmed |= (finding.strength >= kSureScore && !finding.is_cut) ||
                            (finding.time - *record_.first_clear_at >= kSecondsToConfirm &&
                             record_.recent_strength >= kUsualMinScore);
  }
  auto own = std::ranges::find(votes_, finding.detection.class_id,
                               [](const Vote& vote) { return vote.finding.detection.class_id; });
  if (own == votes_.end()) own = votes_.insert(own, {finding});
  if (finding.is_clear() || !own->finding.is_clear()) own->finding = finding;
  for (Vote& vote : votes_) vote.weight *= kFade;
  own->weight += finding.strength * finding.strength;
  winner_ =
      std::ranges::max_element(
          votes_, {}, [](const Vote& vote) { return std::pair(vote.finding.is_clear(), vote.weight); }) -
      votes_.begin();
  float alike = 0, all = 0;
  for (const Vote& vote : votes_) {
    all += vote.weight;
    alike += same_class(vote.finding.detection, verdict().detection) ? vote.weight : 0;
  }
  record_.purity = alike / all;
}

bool Track::has_had_class_of(const Detection& found) const {
  return std::ranges::any_of(votes_,
                             [&](const Vote& vote) { return same_class(vote.finding.detection, found); });
}

void Track::hit(const Check& check, const Box& followed) {
  const Sighting* const sighting = check.hit.get();
  const Box box = moved(sighting->detection.box, -sighting->camera);
  filter_ = filter_.predicted(sighting->time - last_hit_->time);
  filter_.correct(centre_of(box));
  appearance_ += (sighting->appearance - appearance_) *
                 std::max(kAppearanceRate, 1 / static_cast<float>(record_.hits + 1));
  if (iou(box, rest_) < 0.7F) {
    rest_ = box;
    record_.moved_at = sighting->time;
  }
  record_.error += (1 - iou(followed, sighting->detection.box) - record_.error) / 2;
  record_.misses = 0;
  note_strength(sighting->strength);
  vote(*sighting);
  if (check.is_whole) record_.whole_strength = sighting->strength;
  checks_.push_back(check);
  last_hit_ = check.hit;
}

void Track::miss(const Check& check) {
  if (record_.misses++ == 0) record_.lost_since = check.time;
  if (check.is_whole) record_.whole_strength = 0;
  note_strength(0);
  checks_.push_back(check);
}

void Track::forget_until(int64_t frame) {
  const int64_t last = checks_.back().frame;
  std::erase_if(checks_, [&](const Check& check) { return check.hit != last_hit_ && check.frame != last; });
  last_hit_->backward.reset();
  last_hit_->forward->forget_until(frame);
}

std::optional<int64_t> Track::elder(double time) const {
  return time - record_.born_at < kSecondsOfYouth ? elder_ : std::nullopt;
}

bool Track::is_moving(double time) const { return time - record_.moved_at < kSecondsToRest; }

std::optional<TrackPoint> Track::at(const FrameWindow& frames, int64_t frame) const {
  const auto later = std::ranges::upper_bound(checks_, frame, {}, &Check::frame);
  if (later == checks_.begin() && !later->hit) return std::nullopt;
  const auto first_hit = [](auto&& checks) -> Sighting* {
    const auto check = std::ranges::find_if(checks, [](const Check& one) { return one.hit != nullptr; });
    return check == checks.end() ? nullptr : check->hit.get();
  };
  Sighting* const from = first_hit(std::ranges::subrange(checks_.begin(), later) | std::views::reverse);
  Sighting* const to = first_hit(std::ranges::subrange(later, checks_.end()));
  TrackPoint point{.box = {},
                   .before = later == checks_.begin() ? nullptr : &later[-1],
                   .after = later == checks_.end() ? nullptr : &*later,
                   .from = from,
                   .to = to,
                   .nearest = from != nullptr ? from : to,
                   .path = {}};
  if (from != nullptr && to != nullptr && from->frame != frame) {
    fill_in(frames, frames[frame], *from, *to, point);
  } else {
    point.path = (from != nullptr ? from->forward : to->backward)->at(frames, frame);
    point.box = point.path.box;
  }
  return point;
}

}  // namespace offramp
