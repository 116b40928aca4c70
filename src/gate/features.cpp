#include "gate/features.h"

#include <ranges>

namespace offramp {
namespace {

float flag(bool value) { return value ? 1 : 0; }
/// Spreads an amount of 0 or more, so that little and very much both tell.
float soft(float amount, float unit = 0.1F) { return std::log1p(amount / unit); }
/// The smallest boxes of the training footage are mostly the detector's mistakes, which says nothing of other
/// cameras.
float log_side(float pixels) { return std::log(std::max(pixels, 8.0F)); }
float frames(float count) { return soft(std::min(count, 150.0F), 1); }
float seconds(float count) { return soft(std::min(count, 5.0F), 0.2F); }
float strength(const Check* check) { return check != nullptr && check->hit ? check->hit->strength : 0; }

float is_crop(const Check* check) { return flag(check != nullptr && !check->is_whole); }

float gap_to_border(const Box& box, const Box& bounds) {
  return std::max(std::min({box.x1, box.y1, bounds.x2 - box.x2, bounds.y2 - box.y2}), 0.0F);
}

float mean_within(const Floats& map, const Box& box) {
  const auto cells = within(map, in_cells(box));
  return cells.size() > 0 ? cells.mean() : 0;
}

struct OfTrack {
  const FrameEvidence& all;
  const Track& track;
  const TrackPoint& point;
  Gap gap;
  Box start;  ///< The nearest hit, moved with the camera.
  float overlap = 0, hidden = 0;

  /// From 0 at the run before to 1 at the run after.
  float along() const {
    return gap.has_future() ? gap.frames_since / (gap.frames_since + gap.frames_until) : 0;
  }
  float side() const { return side_of(point.box); }
};

struct OfSpot {
  const FrameEvidence& all;
  const Spot& spot;
  int rank;

  /// The mean of the square of cells within `radius`; those beyond the frame count as 0.
  float near(const Floats& map, float radius) const {
    const Box square = Box{-radius, -radius, radius + 1, radius + 1}.moved(spot.x, spot.y);
    return soft(within(map, square).sum() / square.area());
  }
};

template <class Of>
struct Feature {
  const char* name;
  float (*value)(const Of&);
};

// clang-format off
#define OFFRAMP_FEATURE(name, value) {name, [](const auto& it) -> float { return value; }}

constexpr Feature<OfTrack> kTrackFeatures[] = {
    OFFRAMP_FEATURE("frames_since_run", frames(it.gap.frames_since)),
    OFFRAMP_FEATURE("is_in_run", flag(it.gap.frames_since == 0)),
    OFFRAMP_FEATURE("seconds_since_run", seconds(it.gap.seconds_since)),
    OFFRAMP_FEATURE("has_later_run", flag(it.gap.has_future())),
    OFFRAMP_FEATURE("frames_to_nearest_run", frames(std::min(it.gap.frames_since, it.gap.frames_until))),
    OFFRAMP_FEATURE("is_between_hits", flag(strength(it.point.before) > 0 && strength(it.point.after) > 0)),
    OFFRAMP_FEATURE("interpolated_strength", 3 * std::lerp(strength(it.point.before), strength(it.point.after), it.along())),
    OFFRAMP_FEATURE("interpolated_hit", std::lerp(flag(strength(it.point.before) > 0), flag(strength(it.point.after) > 0), it.along())),
    OFFRAMP_FEATURE("nearest_strength", soft(1 - it.point.nearest->strength, 0.05F)),
    OFFRAMP_FEATURE("interpolated_crop", std::lerp(is_crop(it.point.before), is_crop(it.point.after), it.along())),
    OFFRAMP_FEATURE("whole_run_strength", 3 * it.track.record().whole_strength),
    OFFRAMP_FEATURE("recent_strength", soft(1 - it.track.record().recent_strength, 0.05F)),
    OFFRAMP_FEATURE("lasting_strength", soft(1 - it.track.record().lasting_strength, 0.05F)),
    OFFRAMP_FEATURE("has_been_clear", flag(it.track.record().clear_hits > 0)),
    OFFRAMP_FEATURE("youth", 1.0F / static_cast<float>(it.track.record().hits)),
    OFFRAMP_FEATURE("class_purity", 3 * it.track.record().purity),
    OFFRAMP_FEATURE("has_usual_class", flag(same_class(it.point.nearest->detection, it.track.verdict().detection))),
    OFFRAMP_FEATURE("usual_error", soft(it.track.record().error)),
    OFFRAMP_FEATURE("has_moved_lately", flag(it.track.is_moving(it.all.frame.time))),
    OFFRAMP_FEATURE("speed", soft(it.point.path.velocity.norm() / it.side(), 0.3F)),
    OFFRAMP_FEATURE("distance_from_hit", soft((centre_of(it.point.box) - centre_of(it.start)).norm() / it.side())),
    OFFRAMP_FEATURE("growth_since_hit", std::log(it.point.box.area() / it.start.area())),
    OFFRAMP_FEATURE("resizing_since_hit", soft(std::abs(std::log(it.point.box.area() / it.start.area())))),
    OFFRAMP_FEATURE("short_side", log_side(std::min(it.point.box.width(), it.point.box.height()))),
    OFFRAMP_FEATURE("visible_share", 3 * share_in(it.point.box, it.all.frame.bounds)),
    OFFRAMP_FEATURE("gap_to_border", soft(std::min(gap_to_border(it.point.box, it.all.frame.bounds) / it.side(), 1.0F))),
    OFFRAMP_FEATURE("hit_was_cut", flag(it.point.nearest->is_cut)),
    OFFRAMP_FEATURE("contrast", soft(it.point.path.contrast, 5)),
    OFFRAMP_FEATURE("mismatch", soft(it.point.path.mismatch)),
    OFFRAMP_FEATURE("summed_mismatch", soft(it.point.path.summed_mismatch, 0.3F)),
    OFFRAMP_FEATURE("wear", soft(it.point.path.wear)),
    OFFRAMP_FEATURE("foreground_inside", it.point.path.inside),
    OFFRAMP_FEATURE("foreground_gained", it.point.path.inside - it.point.path.inside_at_start),
    OFFRAMP_FEATURE("foreground_around", soft(it.point.path.around, 0.05F)),
    OFFRAMP_FEATURE("paths_disagree", soft(it.point.disagreement, 0.2F)),
    OFFRAMP_FEATURE("paths_drift", soft(it.point.drift, 0.2F)),
    OFFRAMP_FEATURE("overlap_with_others", it.overlap),
    OFFRAMP_FEATURE("hidden_share", it.hidden),
    OFFRAMP_FEATURE("change_inside", soft(mean_within(it.all.change.levels, it.point.box), 1)),
    OFFRAMP_FEATURE("change_around", soft(mean_within(it.all.maps.levels, it.point.box.grown(1.8F)))),
    OFFRAMP_FEATURE("camera_step", soft(it.all.frame.camera_step, 0.5F)),
};

constexpr Feature<OfSpot> kSpotFeatures[] = {
    OFFRAMP_FEATURE("frames_to_nearest_run", frames(std::min(it.spot.gap.frames_since, it.spot.gap.frames_until))),
    OFFRAMP_FEATURE("has_later_run", flag(it.spot.gap.has_future())),
    OFFRAMP_FEATURE("frames_to_whole_run", frames(std::min(it.all.gap.frames_since, it.all.gap.frames_until))),
    OFFRAMP_FEATURE("rank", soft(static_cast<float>(it.rank), 1)),
    OFFRAMP_FEATURE("spots", soft(static_cast<float>(it.all.spots.size()), 1)),
    OFFRAMP_FEATURE("gap_to_border", soft(std::min(gap_to_border(it.spot.extent, it.all.frame.bounds), 64.0F), kCell)),
    OFFRAMP_FEATURE("extent", log_side(side_of(it.spot.extent))),
    OFFRAMP_FEATURE("change_here", it.near(it.all.maps.levels, 0)),
    OFFRAMP_FEATURE("change_near", it.near(it.all.maps.levels, 2)),
    OFFRAMP_FEATURE("change_far", it.near(it.all.maps.levels, 5)),
    OFFRAMP_FEATURE("edges_near", it.near(it.all.maps.edges, 1)),
    OFFRAMP_FEATURE("colour_near", it.near(it.all.maps.colour, 1)),
    OFFRAMP_FEATURE("motion_near", it.near(it.all.maps.motion, 1)),
    OFFRAMP_FEATURE("foreground_near", it.near(it.all.maps.foreground, 1)),
    OFFRAMP_FEATURE("solid_here", it.near(it.all.maps.solid, 0)),
    OFFRAMP_FEATURE("novel_here", it.near(it.all.novel, 0)),
    OFFRAMP_FEATURE("novel_near", it.near(it.all.novel, 2)),
    OFFRAMP_FEATURE("novel_solid_near", it.near(it.all.novel_solid, 2)),
    OFFRAMP_FEATURE("harmless_near", it.near(it.all.statistics.harmless, 1)),
    OFFRAMP_FEATURE("restless_near", it.near(it.all.statistics.restless, 2)),
    OFFRAMP_FEATURE("births_near", it.near(it.all.statistics.births, 1)),
    OFFRAMP_FEATURE("visits_near", it.near(it.all.statistics.visits, 1)),
    OFFRAMP_FEATURE("moving_box_near", it.near(it.all.maps.under_moving, 1)),
    OFFRAMP_FEATURE("moving_box_far", it.near(it.all.maps.under_moving, 4)),
    OFFRAMP_FEATURE("resting_box_near", it.near(it.all.maps.under_resting, 1)),
    OFFRAMP_FEATURE("faint_box_near", it.near(it.all.maps.under_faint, 1)),
    OFFRAMP_FEATURE("camera_step", soft(it.all.frame.camera_step, 0.5F)),
    OFFRAMP_FEATURE("camera_noise", soft(it.all.frame.noise, 0.5F)),
    OFFRAMP_FEATURE("camera_news_rate", soft(it.all.statistics.news_rate, 0.05F)),
    OFFRAMP_FEATURE("camera_object_side", it.all.statistics.log_object_side),
};

constexpr Feature<FrameEvidence> kFrameFeatures[] = {
    OFFRAMP_FEATURE("frames_to_nearest_run", frames(std::min(it.gap.frames_since, it.gap.frames_until))),
    OFFRAMP_FEATURE("has_later_run", flag(it.gap.has_future())),
    OFFRAMP_FEATURE("tracks", soft(static_cast<float>(it.tracks.size()), 1)),
    OFFRAMP_FEATURE("spots", soft(static_cast<float>(it.spots.size()), 1)),
    OFFRAMP_FEATURE("change", soft(it.change.levels.mean(), 0.02F)),
    OFFRAMP_FEATURE("novel_solid", soft(it.novel_solid.mean(), 0.02F)),
    OFFRAMP_FEATURE("camera_step", soft(it.frame.camera_step, 0.5F)),
    OFFRAMP_FEATURE("camera_news_rate", soft(it.statistics.news_rate, 0.05F)),
};
// clang-format on

template <class Of, size_t kCount>
Eigen::Matrix<float, kCount, 1> values(const Feature<Of> (&features)[kCount], const Of& it) {
  return Eigen::Matrix<float, kCount, 1>::NullaryExpr(
      [&](Eigen::Index row) { return features[row].value(it); });
}

template <class Features>
std::vector<std::string> names_of(const Features& features) {
  const auto names = features | std::views::transform([](const auto& feature) { return feature.name; });
  return {names.begin(), names.end()};
}

OfTrack describe(const FrameEvidence& all, const PlacedTrack& placed) {
  const TrackPoint& point = placed.point;
  OfTrack it{all, *placed.track, point, all.gap_of(point), point.nearest->box_in(all.frame)};
  for (const PlacedTrack& other : all.tracks) {
    if (&other == &placed || !other.is_expected) continue;
    it.overlap = std::max(it.overlap, iou(point.box, other.point.box));
    it.hidden = std::max(it.hidden, share_in(point.box, other.point.box));
  }
  return it;
}

}  // namespace

Eigen::MatrixXf features_of(const FrameEvidence& evidence, Subject subject) {
  if (subject == kWholeFrame) return values(kFrameFeatures, evidence);
  Eigen::MatrixXf all(subject == kTracks ? std::size(kTrackFeatures) : std::size(kSpotFeatures),
                      subject == kTracks ? evidence.tracks.size() : evidence.spots.size());
  for (int index = 0; index < all.cols(); ++index) {
    if (subject == kTracks) {
      all.col(index) = values(kTrackFeatures, describe(evidence, evidence.tracks[index]));
    } else {
      all.col(index) = values(kSpotFeatures, {evidence, evidence.spots[index], index});
    }
  }
  return all;
}

std::vector<std::string> feature_names(Subject subject) {
  return subject == kTracks  ? names_of(kTrackFeatures)
         : subject == kSpots ? names_of(kSpotFeatures)
                             : names_of(kFrameFeatures);
}

bool describes_camera(const std::string& feature) { return feature.starts_with("camera_"); }

}  // namespace offramp
