#include "track/path.h"

#include <cmath>
#include <utility>

namespace offramp {
namespace {

constexpr float kLeastAnchorSide = 6;  // Pixels.
constexpr float kLeastTexture = 5;     // Grey levels.
/// The search reaches this many samples of the patch, and further for an object that is fast or new.
constexpr float kLeastReach = 3, kMostReach = 12;
/// At this mismatch, the picture and the velocity so far have an equal say.
constexpr float kPoorMismatch = 0.8F;
/// The seconds over which the velocity and the growth follow the picture.
constexpr float kVelocitySeconds = 0.08F;
constexpr float kGrowthSeconds = 0.15F;
/// The share of the new picture that the look takes on in a step.
constexpr float kLookRate = 0.2F;
/// The weight that a sample loses at the patch's edge, and that one of background has.
constexpr float kCentreBias = 0.6F, kBackgroundWeight = 0.1F;
/// A sample that changes by these grey levels a step counts half.
constexpr float kUnsteadyLevels = 10;
/// Below this mismatch, an object has not moved.
constexpr float kRestMismatch = 0.08F;
/// Sides a second by which an object may depart from its velocity.
constexpr float kSwerve = 1;
/// The mismatch that it costs to go as far as the search reaches.
constexpr float kReluctance = 0.1F;
/// How sharply trust in the picture falls past `kPoorMismatch`.
constexpr float kTrustPower = 5;
/// The share of a change of size that is believed, and the rate a second at which growth dies away.
constexpr float kGrowthTrust = 0.3F, kGrowthDecay = 2;

/// A jolt changes the appearance by more than the first plus the second for each second, with this mismatch.
constexpr float kJolt = 1.2F, kJoltOfASecond = 5, kJoltMismatch = 0.25F;
constexpr float kJoltRatio = 3;            // Over the step before, which sets it apart from fast motion.
constexpr float kMostJoltedStep = 0.05F;   // Sides.
constexpr float kMostJoltedAround = 0.2F;  // With more foreground around it, another object may be passing.
constexpr float kLeastJoltedSide = 30;     // Pixels. The appearance of smaller boxes wavers too much.

using Line = Eigen::Array<float, kPatchSide, 1>;

Line from_centre() { return Line::LinSpaced(-1 + 1.0F / kPatchSide, 1 - 1.0F / kPatchSide); }

/// For each border of the frame, the mean foreground along the part that lies beside `box`.
Edges foreground_at_border(const MotionFrame& frame, const Box& box) {
  constexpr float kDepth = 4;
  const Box& bounds = frame.bounds;
  const Box strips[] = {{0, box.y1, kDepth, box.y2},
                        {box.x1, 0, box.x2, kDepth},
                        {bounds.x2 - kDepth, box.y1, bounds.x2, box.y2},
                        {box.x1, bounds.y2 - kDepth, box.x2, bounds.y2}};
  return Edges::NullaryExpr([&](Eigen::Index edge) {
    const auto strip = within(frame.foreground, strips[edge]);
    return strip.size() > 0 ? strip.cast<float>().mean() : 0;
  });
}

}  // namespace

Eigen::Array<bool, 4, 1> cut_edges(const Box& box, const Box& bounds) {
  const float margin = std::min(1 + bounds.width() / 200, std::min(box.width(), box.height()) / 4);
  return (edges_of(box) - edges_of(bounds)) * Edges(1, 1, -1, -1) < margin;
}

bool has_left(const Box& box, const Box& bounds) {
  constexpr float kLeastVisible = 0.15F, kSliver = 7;  // A share, and pixels.
  const Box visible = box.intersection(bounds);
  const auto is_sliver = [&](float shown, float whole) { return shown < std::min(kSliver, whole / 3); };
  return visible.area() < kLeastVisible * std::min(box.area(), bounds.area()) ||
         is_sliver(visible.width(), std::min(box.width(), bounds.x2)) ||
         is_sliver(visible.height(), std::min(box.height(), bounds.y2));
}

std::optional<Eigen::Vector2f> likely_velocity(const std::vector<PathPoint>& ends, const Box& box) {
  const auto overlap = [&](const PathPoint& end) { return iou(end.box, box); };
  const auto nearest = std::ranges::max_element(ends, {}, overlap);
  if (nearest == ends.end() || overlap(*nearest) < 0.3F) return std::nullopt;
  return nearest->velocity;
}

Path::Path(const MotionFrame& start, const Box& box, Direction direction,
           const std::optional<Eigen::Vector2f>& velocity)
    : direction_(direction),
      first_index_(start.index),
      start_(box),
      anchor_(
          box_of(edges_of(box) + (kLeastAnchorSide - outward(box).abs()).max(0) / 2 * outward(box).sign())),
      box_in_anchor_(box.moved(-anchor_.x1, -anchor_.y1).scaled(1 / anchor_.width(), 1 / anchor_.height())),
      velocity_(velocity.value_or(Eigen::Vector2f::Zero())),
      knows_velocity_(velocity.has_value()),
      look_(patch_of(start.luma, anchor_)),
      first_look_(look_),
      silhouette_(start.foreground, anchor_),
      appearance_(appearance_of(start, box, false)),
      cut_(cut_edges(box, start.bounds)) {
  if (cut_.any()) first_at_border_ = foreground_at_border(start, box);
  points_.push_back({.box = box,
                     .velocity = velocity_,
                     .contrast = contrast(look_, weights(start.bounds)),
                     .inside = silhouette_.inside,
                     .around = silhouette_.around,
                     .inside_at_start = silhouette_.inside});
}

const PathPoint& Path::at(const FrameWindow& frames, int64_t index) {
  const int64_t wanted = (index - first_index_) * direction_;
  while (std::ssize(points_) <= wanted) {
    const int64_t next = first_index_ + std::ssize(points_) * direction_;
    if (has_left(points_.back().box, frames.first().bounds)) return points_.back();
    step(frames[next - direction_], frames[next]);
  }
  return points_[std::max<int64_t>(wanted, 0)];
}

void Path::forget_until(int64_t index) {
  for (; points_.size() > 1 && (index - first_index_) * direction_ > 0; first_index_ += direction_)
    points_.pop_front();
}

/// A sample counts for more near the centre, in the foreground, and where it has held steady.
Patch Path::weights(const Box& bounds) const {
  const auto along = [](float begin, float end, float limit) -> Line {
    const Line place = (begin + end) / 2 + from_centre() * (end - begin) / 2;
    return (1 - kCentreBias * from_centre().square()) * (place > 0 && place < limit).cast<float>();
  };
  const Patch central = along(anchor_.y1, anchor_.y2, bounds.y2).matrix() *
                        along(anchor_.x1, anchor_.x2, bounds.x2).matrix().transpose();
  return central * (silhouette_.mask + kBackgroundWeight) / (1 + unsteadiness_ / kUnsteadyLevels);
}

std::optional<Box> Path::find_moved(const MotionFrame& frame, const Box& resting, float seconds,
                                    PathPoint& point) {
  constexpr int kRefinements = 3;
  const Patch trusted = weights(frame.bounds);
  point.contrast = contrast(look_, trusted);
  const float texture = point.contrast + kLeastTexture;
  std::optional<Box> found;
  Patch seen = patch_of(frame.luma, resting);
  if (mismatch(look_, seen, trusted) >= kRestMismatch * texture + 0.3F * frame.noise) {
    const float sides =
        (velocity_.norm() / 2 / side_of(anchor_) + (knows_velocity_ ? kSwerve : 10)) * seconds;
    const float reach = std::min(kMostReach, kLeastReach + kPatchSide * sides);
    found = search(frame.luma, look_, trusted, anchor_, static_cast<int>(reach), texture * kReluctance);
    for (int step = 0; step < kRefinements; ++step)
      found = refine(look_, patch_of(frame.luma, *found), trusted, *found, true);
    seen = patch_of(frame.luma, *found);
  }
  const float before = std::exchange(point.mismatch, mismatch(look_, seen, trusted) / texture);
  point.mismatch_rise = point.mismatch - before;
  point.summed_mismatch += found ? point.mismatch : 0;
  point.wear = mismatch(first_look_, seen, trusted) / texture;
  return found;
}

/// Only while it moves: at rest the look stays as it was, so that the slowest creep adds up to a move.
void Path::learn_look(const MotionFrame& frame) {
  const Patch change = patch_of(frame.luma, anchor_) - look_;
  unsteadiness_ += (change.abs() - unsteadiness_) * 0.3F;
  look_ += change * kLookRate;
  silhouette_ = Silhouette(frame.foreground, anchor_);
}

/// While an object comes in, more of it comes into view, until the border is clear.
Box Path::with_cut_edges_kept(const MotionFrame& frame, const Box& box) {
  constexpr float kClearedShare = 0.4F;
  if (!cut_.any()) return box;
  cut_ = cut_ && foreground_at_border(frame, box) >= kClearedShare * first_at_border_;
  const Edges now = edges_of(box), start = edges_of(start_);
  const Box kept = box_of((cut_ && (start - now) * outward(box) > 0).select(start, now));
  box_in_anchor_ = kept.moved(-anchor_.x1, -anchor_.y1).scaled(1 / anchor_.width(), 1 / anchor_.height());
  return kept;
}

void Path::note_jolt(const MotionFrame& frame, float seconds, PathPoint& point) {
  const Appearance now = appearance_of(frame, point.box, false);
  const PathPoint& before = points_.back();
  const bool was_clear = side_of(before.box) >= kLeastJoltedSide &&
                         share_in(before.box, frame.bounds) > 0.9F && before.around < kMostJoltedAround;
  const bool was_slow = before.velocity.norm() * seconds < kMostJoltedStep * side_of(before.box);
  const float change = difference(now, appearance_);
  point.is_jolted = was_clear && was_slow && point.mismatch > kJoltMismatch &&
                    change > kJolt + kJoltOfASecond * seconds && change > kJoltRatio * last_change_;
  last_change_ = change;
  point.jolts += point.is_jolted ? 1 : 0;
  appearance_ = now;
}

void Path::step(const MotionFrame& from, const MotionFrame& to) {
  constexpr float kShortestStep = 1e-3F, kLongestStep = 2;  // Seconds.
  const float seconds =
      std::clamp(static_cast<float>(std::abs(to.time - from.time)), kShortestStep, kLongestStep);
  const float signed_seconds = seconds * static_cast<float>(direction_);
  const float gain = std::exp(to.exposure - from.exposure);
  look_ *= gain;
  first_look_ *= gain;

  PathPoint point = points_.back();
  const Box resting = moved(anchor_, to.camera - from.camera);
  anchor_ = moved(resting, velocity_ * signed_seconds).grown(std::exp(growth_ * seconds));
  if (const std::optional<Box> found = find_moved(to, resting, seconds, point)) {
    const float trust = 1 / (1 + std::pow(point.mismatch / kPoorMismatch, kTrustPower));
    const Eigen::Vector2f surprise = (centre_of(*found) - centre_of(anchor_)) * trust;
    const float grown = std::log(found->width() / anchor_.width()) * trust * kGrowthTrust;
    anchor_ = moved(anchor_, surprise).grown(std::exp(grown));
    velocity_ +=
        surprise / signed_seconds * (knows_velocity_ ? 1 - std::exp(-seconds / kVelocitySeconds) : 1);
    growth_ += grown / seconds * (1 - std::exp(-seconds / kGrowthSeconds));
    growth_ = std::clamp(growth_ * std::exp(-seconds * kGrowthDecay), -0.5F / seconds, 0.5F / seconds);
    learn_look(to);
  } else {
    anchor_ = resting;
    velocity_.setZero();
    growth_ = 0;
  }
  knows_velocity_ = true;
  const float side = side_of(anchor_);
  anchor_ = anchor_.grown(
      std::clamp(side, kLeastAnchorSide / 2, 4 * (side_of(to.bounds) + kLeastAnchorSide)) / side);
  point.box = with_cut_edges_kept(
      to, box_in_anchor_.scaled(anchor_.width(), anchor_.height()).moved(anchor_.x1, anchor_.y1));
  note_jolt(to, seconds, point);
  point.velocity = velocity_;
  point.inside = silhouette_.inside;
  point.around = silhouette_.around;
  points_.push_back(point);
}

}  // namespace offramp
