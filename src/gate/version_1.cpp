#include "gate/version_1.h"

#include <ranges>

namespace offramp {
namespace {

/// An old feature, as a line through today's nearest one. One that has none keeps its usual value.
struct OldFeature {
  const char* name;
  float scale = 1, offset = 0;
};

constexpr OldFeature usually(float value) { return {"", 0, value}; }
constexpr OldFeature log_odds(const char* name) { return {name, -1.78F, 4.2F}; }

// clang-format off
constexpr OldFeature kOldContext[] = {
    {"frames_to_nearest_run", 1.15F, -0.6F}, {"camera_noise"}, usually(0), {"camera_step"}, usually(0.3F), usually(1),
    usually(1), usually(0.15F), {"camera_news_rate"}, {"camera_object_side"}};
constexpr OldFeature kOldTrack[] = {
    {"interpolated_hit"}, {"has_been_clear"}, {"has_moved_lately"}, {"hit_was_cut"}, log_odds("nearest_strength"),
    log_odds("lasting_strength"), {"youth"}, {"interpolated_hit", -1, 1}, {"usual_error"}, {"short_side", 1, 0.35F},
    {"short_side"}, {"visible_share", 1 / 3.0F}, {"gap_to_border", 1.15F}, {"distance_from_hit"}, {"speed"},
    {"growth_since_hit"}, {"resizing_since_hit"}, {"contrast"}, {"mismatch"}, {"mismatch", 1.15F}, {"summed_mismatch"},
    {"wear"}, usually(0.3F), {"foreground_inside"}, {"foreground_gained"}, {"foreground_around"}, usually(0),
    usually(0.5F), usually(0.5F), {"overlap_with_others"}, {"hidden_share"}, {"overlap_with_others", 2},
    {"change_inside"}, {"change_around"}, usually(0.5F), usually(0.7F)};
constexpr OldFeature kOldSpot[] = {
    {"rank"}, {"spots"}, {"gap_to_border"}, {"change_here"}, {"change_near", 1.25F}, {"change_near"}, {"change_far"},
    {"change_near", 1.3F}, {"edges_near", 1.3F}, {"edges_near"}, {"edges_near", 0.65F}, {"colour_near", 1.3F},
    {"colour_near", 0.8F}, {"motion_near", 1.3F}, {"motion_near", 0.8F}, {"foreground_near", 1.3F},
    {"foreground_near", 0.8F}, {"novel_here"}, {"novel_near", 1.25F}, {"novel_near", 0.85F}, {"harmless_near"},
    {"harmless_near"}, {"harmless_near"}, {"restless_near"}, {"restless_near"}, {"births_near"}, {"visits_near"},
    {"resting_box_near"}, {"resting_box_near"}, {"moving_box_near"}, {"moving_box_far"}, {"faint_box_near"},
    {"solid_here"}, {"solid_here", 0.5F}, {"harmless_near", 0.5F}, {"novel_solid_near", 1.25F},
    {"novel_solid_near", 0.85F}, {"novel_solid_near", 0.5F}};
constexpr OldFeature kOldFrame[] = {
    {"tracks", 0.8F}, {"tracks", 0.5F}, {"tracks", 0.4F}, {"spots"}, {"change", 0.4F}, {"change"}, {"change", 0.4F},
    {"novel_solid"}};
// clang-format on

std::vector<OldFeature> old_features(Subject subject) {
  std::vector<OldFeature> all(std::from_range, kOldContext);
  if (subject != kSpots) all[1] = usually(0.7F), all[9] = usually(3.5F);
  if (subject == kTracks) all[8] = usually(1.8F);
  all.append_range(subject == kTracks  ? std::span<const OldFeature>(kOldTrack)
                   : subject == kSpots ? std::span<const OldFeature>(kOldSpot)
                                       : kOldFrame);
  return all;
}

TinyTeem::Layer on_todays_features(const TinyTeem::Layer& first, Subject subject) {
  const std::vector<std::string> names = feature_names(subject);
  TinyTeem::Layer layer{Eigen::MatrixXf::Zero(first.weight.rows(), std::ssize(names)), first.bias};
  for (const auto& [column, old] : std::views::enumerate(old_features(subject))) {
    layer.bias += first.weight.col(column) * old.offset;
    if (old.scale != 0)
      layer.weight.col(std::ranges::find(names, old.name) - names.begin()) +=
          first.weight.col(column) * old.scale;
  }
  return layer;
}

}  // namespace

int version_1_features(Subject subject) { return static_cast<int>(old_features(subject).size()); }

TinyTeem::Network migrated(Subject subject, const TinyTeem::Network& stored,
                           const TinyTeem::Network& shipped) {
  TinyTeem::Network both;
  for (int index = 0; index < TinyTeem::kLayers; ++index) {
    const TinyTeem::Layer old = index == 0 ? on_todays_features(stored[0], subject) : stored[index];
    const TinyTeem::Layer& own = shipped[index];
    // The two lie side by side. They share only their inputs, and their outputs.
    const bool is_last = index + 1 == TinyTeem::kLayers;
    const Eigen::Index rows = own.weight.rows() + (is_last ? 0 : old.weight.rows()),
                       columns = own.weight.cols() + (index == 0 ? 0 : old.weight.cols());
    const float share = is_last ? 0.5F : 1;
    auto& [weight, bias] = both[index] = {Eigen::MatrixXf::Zero(rows, columns), Eigen::VectorXf::Zero(rows)};
    weight.topLeftCorner(own.weight.rows(), own.weight.cols()) = own.weight * share;
    weight.bottomRightCorner(old.weight.rows(), old.weight.cols()) = old.weight * share;
    bias.head(own.bias.size()) = own.bias * share;
    bias.tail(old.bias.size()) += old.bias * share;
  }
  return both;
}

}  // namespace offramp
