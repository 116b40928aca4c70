#include "track/track.h"

#include <cmath>

namespace offramp {
namespace {

using Line = Eigen::Array<float, kPatchSide, 1>;

Line from_centre() { return Line::LinSpaced(-1 + 1.0F / kPatchSide, 1 - 1.0F / kPatchSide); }

Patch outer(const Line& down, const Line& across) { return down.matrix() * across.matrix().transpose(); }

/// `box`, carried along by the motion that takes `from` to `to`.
Box carried(const Box& box, const Box& from, const Box& to) {
  return box.moved(-from.x1, -from.y1)
      .scaled(to.width() / from.width(), to.height() / from.height())
      .moved(to.x1, to.y1);
}

Eigen::Array<bool, 4, 1> touching(const Box& box, const Box& bounds) {
  const float margin = std::min(1 + bounds.width() / 200, std::min(box.width(), box.height()) / 4);
  return (edges_of(box) - edges_of(bounds)) * Edges(1, 1, -1, -1) < margin;
}

/// For each border of the frame, the mean foreground along the part that lies beside `box`.
Edges foreground_at_border(const BackgroundModel& background, const Box& box) {
  constexpr float kDepth = 4;
  const Box& bounds = background.frame().bounds;
  const Box strips[] = {{0, box.y1, kDepth, box.y2},
                        {box.x1, 0, box.x2, kDepth},
                        {bounds.x2 - kDepth, box.y1, bounds.x2, box.y2},
                        {box.x1, bounds.y2 - kDepth, box.x2, bounds.y2}};
  return Edges::NullaryExpr([&](Eigen::Index edge) {
    const auto strip = within(background.foreground, strips[edge]);
    return strip.size() > 0 ? strip.cast<float>().mean() : 0;
  });
}

}  // namespace

Track::Track(const Detection& found, const BackgroundModel& background)
    : detection_(found),
      filter_(found.box),
      box_(found.box),
      cut_(touching(found.box, background.frame().bounds)) {
  record_.mean_score = record_.lasting_score = found.score;
  record_.shape = std::log(found.box.width() / found.box.height());
  record_.error = 0.3F;
  lagging_ = found.box.moved(found.box.width(), 0);
  constexpr float kLeastForeground = 0.1F;
  if (Silhouette(background.foreground, found.box).inside < kLeastForeground)
    frames_at_rest_ = kFramesToSettle;
}

/// A sample counts for more near the centre, in the foreground, and where it has held steady.
Patch Track::weights(const Box& bounds) const {
  const auto along = [](float begin, float end, float limit) -> Line {
    const Line place = (begin + end) / 2 + from_centre() * (end - begin) / 2;
    return (1 - 0.6F * from_centre().square()) * (place > 0 && place < limit).cast<float>();
  };
  return outer(along(anchor_.y1, anchor_.y2, bounds.y2), along(anchor_.x1, anchor_.x2, bounds.x2)) *
         (evidence_.latest.mask + 0.1F) / (1 + unsteadiness_ / 10);
}

std::optional<Box> Track::find_moved(const BackgroundModel& background, const Box& resting) {
  constexpr float kLeastTexture = 5, kLeastReach = 3, kMostReach = 12;
  constexpr int kRefinements = 3;
  const Grey& luma = background.frame().luma;
  const Patch trusted = weights(background.frame().bounds);
  evidence_.contrast = contrast(look_, trusted);
  const float texture = evidence_.contrast + kLeastTexture;
  std::optional<Box> found;
  Patch seen = patch_of(luma, resting);
  if (mismatch(look_, seen, trusted) >= 0.08F * texture + 0.3F * background.noise()) {
    const float reach =
        kLeastReach + kPatchSide * (2 * filter_.velocity_doubt() + filter_.velocity().norm() / 2);
    found =
        search(luma, look_, trusted, anchor_, static_cast<int>(std::min(kMostReach, reach)), texture / 10);
    for (int step = 0; step < kRefinements; ++step)
      found = refine(look_, patch_of(luma, *found), trusted, *found, true);
    seen = patch_of(luma, *found);
  }
  evidence_.mismatch = mismatch(look_, seen, trusted) / texture;
  evidence_.worst_mismatch = std::max(evidence_.worst_mismatch, evidence_.mismatch);
  evidence_.summed_mismatch += found ? evidence_.mismatch : 0;
  evidence_.wear = mismatch(first_look_, seen, trusted) / texture;
  evidence_.swerve += 1 - iou(found.value_or(resting), anchor_);
  return found;
}

/// Only while it moves: at rest the look stays as it was, so that the slowest creep adds up to a move.
void Track::learn_look(const BackgroundModel& background) {
  const Patch change = patch_of(background.frame().luma, anchor_) - look_;
  unsteadiness_ += (change.abs() - unsteadiness_) * 0.3F;
  look_ += change * 0.2F;
  evidence_.moving = Silhouette(background.moving, anchor_);
  evidence_.latest = Silhouette(background.foreground, anchor_);
  const Box fitted = evidence_.latest.fitted(anchor_, evidence_.first);
  filter_.place(carried(filter_.box(), anchor_, fitted));
  anchor_ = fitted;
}

void Track::follow(const BackgroundModel& background) {
  constexpr float kPoorMismatch = 0.4F, kAtRest = 0.1F, kLagFrames = 25;
  const Eigen::Vector2f& camera = background.camera_step();
  patience_ -= patience_ > 0 ? 1 : 0;
  evidence_.start = evidence_.start.moved(camera.x(), camera.y());
  evidence_.moving = {};
  look_ *= background.gain_step();
  first_look_ *= background.gain_step();

  const Box resting = anchor_.moved(camera.x(), camera.y());
  const Box before = filter_.box();
  filter_.predict(camera);
  const Box predicted = filter_.box();
  anchor_ = carried(anchor_, before, predicted);
  const std::optional<Box> moved = find_moved(background, resting);
  filter_.see_motion(anchor_, moved.value_or(resting),
                     moved ? 1 + std::pow(evidence_.mismatch / kPoorMismatch, 3.0F) : kAtRest);
  filter_.slip(kAtRest + (moved ? 2 * evidence_.mismatch + 3 * filter_.velocity().norm() : 0));
  anchor_ = carried(anchor_, predicted, filter_.box());
  if (moved) learn_look(background);
  keep_cut_edges(background);
  box_ = filter_.box();
  frames_at_rest_ = iou(box_, evidence_.start) < 0.8F ? 0 : std::min(frames_at_rest_ + 1, kFramesToSettle);
  lagging_ = box_of(edges_of(lagging_) + (edges_of(box_) - edges_of(lagging_)) / kLagFrames);
}

/// While an object comes in, more of it comes into view, until the border is clear.
void Track::keep_cut_edges(const BackgroundModel& background) {
  constexpr float kClearedShare = 0.4F;
  if (!is_cut()) return;
  cut_ = cut_ && foreground_at_border(background, filter_.box()) >= kClearedShare * first_at_border_;
  const Edges now = edges_of(filter_.box());
  const Edges start = edges_of(evidence_.start);
  filter_.place(box_of((cut_ && (start - now) * outward(filter_.box()) > 0).select(start, now)));
}

void Track::adjust(const Edges& shares) {
  // The picture places a large box better than the network does.
  constexpr float kLargeSide = 40;
  adjustment_ = shares.max(-0.4F).min(1) * std::min(1.0F, kLargeSide / std::sqrt(filter_.box().area()));
  const Box before = filter_.box();
  box_ = box_of(edges_of(before) + adjustment_ * outward(before));
}

void Track::note_score(float score) {
  record_.mean_score += (score - record_.mean_score) * 0.4F;
  record_.lasting_score +=
      (score - record_.lasting_score) / static_cast<float>(std::min(record_.hits + 1, 30));
}

void Track::hit(const Detection& found, const BackgroundModel& background) {
  const Box& bounds = background.frame().bounds;
  const float overlap = iou(box().intersection(bounds), found.box);
  record_.error += (1 - overlap - record_.error) * 0.5F;
  note_score(found.score);
  record_.misses = 0;
  ++record_.hits;
  detection_ = found;
  cut_ = touching(found.box, bounds);
  if (const Box visible = box().intersection(bounds); visible.area() > 0) filter_.place(visible);
  // Small and faint boxes jitter most.
  filter_.see_box(found.box, 0.5F + 10 / std::sqrt(found.box.area()) + 6 * (1 - found.score));
  if (iou(box(), found.box) < 0.55F) filter_.place(found.box);
  box_ = filter_.box();
  surprise_ = (edges_of(found.box) - edges_of(box_)) / outward(box_);
  record_.shape += (std::log(found.box.width() / found.box.height()) - record_.shape) * 0.2F;
}

void Track::miss(int patience) {
  patience_ = record_.misses == 0 ? patience : std::min(patience, patience_);
  filter_.place(box_);
  surprise_.setZero();
  ++record_.misses;
  note_score(0);
}

void Track::restart(const BackgroundModel& background) {
  // A speck is followed together with what surrounds it.
  constexpr float kLeastSide = 6;
  const Edges sides = outward(box_).abs();
  anchor_ = box_of(edges_of(box_) + (kLeastSide - sides).max(0) / 2 * outward(box_).sign());
  look_ = first_look_ = patch_of(background.frame().luma, anchor_);
  if (is_cut()) first_at_border_ = foreground_at_border(background, box_);
  const Silhouette silhouette(background.foreground, anchor_);
  evidence_ = {.start = box_, .first = silhouette, .latest = silhouette, .moving = {}};
}

bool Track::is_parked() const { return record_.hits >= 3 && !is_moving() && evidence_.wear < 0.3F; }

bool Track::is_moving() const { return iou(lagging_, box()) < 0.7F; }

}  // namespace offramp
