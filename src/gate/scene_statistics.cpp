#include "gate/scene_statistics.h"

namespace offramp {
namespace {

constexpr float kRestlessSeconds = 1.3F, kIdleSeconds = 40;
/// Keeps a fading value out of the denormal range, where arithmetic is slow.
constexpr float kFloor = 1e-6F;
/// An object with less than this share of foreground is part of the scene, like a couch.
constexpr float kFixtureForeground = 0.2F;
/// So is one that is large enough to hide another, in pixels, and has kept its place and its look.
constexpr float kLargeSide = 60, kLittleWear = 0.2F;
/// A box accounts for all of a cell's change once it covers 1/kCellExplained of it.
constexpr float kCellExplained = 1.6F;

void cover(Floats& shares, const Box& box) {
  const Box cells = in_cells(box);
  auto block = within(shares, cells);
  for (Eigen::Index y = 0; y < block.rows(); ++y) {
    for (Eigen::Index x = 0; x < block.cols(); ++x) {
      const Box cell = Box{0, 0, 1, 1}.moved(block.startCol() + x, block.startRow() + y);
      block(y, x) = std::min(block(y, x) + cell.intersection(cells).area(), 1.0F);
    }
  }
}

}  // namespace

ChangeMaps::ChangeMaps(const MotionFrame& frame, const Change& change, const std::vector<PlacedTrack>& tracks,
                       const Floats& watched) {
  under_moving = under_resting = under_faint = Floats::Zero(watched.rows(), watched.cols());
  Floats explained = under_moving;
  for (const auto& [track, point, is_expected] : tracks) {
    // Change inside an object at rest may well be somebody else's.
    const float stayed = iou(point.box, point.nearest->box_in(frame));
    const bool has_stopped =
        side_of(point.box) > kLargeSide && stayed > 0.95F && point.path.wear < kLittleWear;
    const bool moves =
        stayed < 0.8F ||
        (!has_stopped && (track->is_moving(frame.time) || point.path.inside_at_start > kFixtureForeground));
    cover(!is_expected ? under_faint : moves ? under_moving : under_resting, point.box);
    if (!is_expected || !moves) continue;
    const Sighting& seen = point.from != nullptr ? *point.from : *point.to;
    for (const Box& box : {point.box, seen.box_in(frame)})
      cover(explained, box_of(edges_of(box.grown(1.1F)) + outward(box).sign()));
  }
  const Floats open = (1 - kCellExplained * explained).max(0);
  levels = change.levels * open;
  solid = change.solid * open;
  edges = change.edges * open;
  colour = change.colour * open;
  motion = frame.motion_cells * open * watched;
  foreground = frame.foreground_cells * open * watched;
}

SceneStatistics::SceneStatistics(Eigen::Index rows, Eigen::Index columns) {
  harmless = harmless_solid = restless = idle_runs = births = visits = Floats::Zero(rows, columns);
}

void SceneStatistics::see_frame(const ChangeMaps& maps, double seconds) {
  const auto kept = [&](float lasting) { return std::exp(-static_cast<float>(seconds) / lasting); };
  restless += (maps.motion + kFloor - restless) * std::min(1 - kept(kRestlessSeconds), 0.1F);
  idle_runs = idle_runs * kept(kIdleSeconds) + kFloor;
}

void SceneStatistics::see_run(const ChangeMaps& before, const DetectorRun& run,
                              const std::vector<Box>& news) {
  Floats looked = Floats::Constant(harmless.rows(), harmless.cols(), run.regions.empty() ? 1 : 0);
  for (const Box& region : run.regions) cover(looked, region);
  const auto learn = [&](Floats& usual, Floats idle) {
    for (const Box& box : news)
      within(idle, in_cells(box.grown(1.3F))) = within(usual, in_cells(box.grown(1.3F))) / 2;
    usual += (idle - usual + kFloor) * (0.1F + 0.3F * (idle > usual).cast<float>()) * looked;
  };
  learn(harmless, before.levels + before.colour);
  learn(harmless_solid, before.solid);
  idle_runs += (before.levels + before.colour > kLeastChange).cast<float>() * looked;
  births = births * (1 - 0.01F * looked) + kFloor;
  visits = visits * (1 - 0.005F * looked) + kFloor;
  for (const Box& box : news) {
    within(idle_runs, in_cells(box.grown(1.3F))) = 0;
    within(births, in_cells(box)) += 1;
  }
  float smallest = INFINITY;
  for (const auto& sighting : run.sightings) {
    if (!sighting->is_clear()) continue;
    within(visits, in_cells(sighting->detection.box)) += 1;
    if (std::ranges::count(news, sighting->detection.box) > 0)
      newcomer_strength += (sighting->strength - newcomer_strength) * 0.2F;
    smallest = std::min(smallest, side_of(sighting->detection.box));
  }
  if (std::isfinite(smallest)) log_object_side += (std::log(smallest) - log_object_side) * 0.1F;
  news_rate += ((news.empty() ? 0.0F : 1.0F) - news_rate) * 0.15F;
}

}  // namespace offramp
