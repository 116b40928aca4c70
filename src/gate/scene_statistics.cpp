#include "gate/scene_statistics.h"

#include "offramp/agreement.h"

namespace offramp {
namespace {

constexpr int kCell = SmallFrame::kCell;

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

ChangeMaps::ChangeMaps(const BackgroundModel& background, const std::vector<Track>& tracks,
                       const Floats& watched)
    : changed(cell_means(background.changed, kCell) * watched) {
  under_shown = under_moving = under_faint = Floats::Zero(changed.rows(), changed.cols());
  std::vector<Box> explained;
  Floats under_explained = under_shown;
  for (const Track& track : tracks) {
    if (track.is_fixture()) continue;
    cover(track.shown ? under_shown : under_faint, track.box());
    if (!track.shown) continue;
    if (track.is_moving()) cover(under_moving, track.box());
    for (const Box& box : {track.box(), track.evidence().start}) {
      explained.push_back(box_of(edges_of(box.grown(1.1F)) + outward(box).sign()));
      cover(under_explained, explained.back());
    }
  }
  const auto outside_boxes = [&](Grey picture) -> Floats {
    for (const Box& box : explained) within(picture, box) = 0;
    return cell_means(picture, kCell) * watched;
  };
  unexplained = outside_boxes(background.changed);
  solid = outside_boxes(background.changed_anyhow);
  edges = outside_boxes(background.changed_edges);
  motion = outside_boxes(background.moving);
  foreground = outside_boxes(background.foreground);
  colour = background.changed_colour * (1 - under_explained) * watched;
}

SceneStatistics::SceneStatistics(Eigen::Index rows, Eigen::Index columns) {
  harmless = harmless_solid = restless = idle_runs = births = visits = Floats::Zero(rows, columns);
}

// The floors here keep a fading value out of the denormal range, where arithmetic is slow.
void SceneStatistics::see_frame(const ChangeMaps& maps) {
  restless += (maps.motion + 1e-6F - restless) * 0.03F;
  idle_runs = idle_runs * 0.999F + 1e-9F;
}

void SceneStatistics::see_run(const ChangeMaps& before, const std::vector<Box>& news,
                              const std::vector<Detection>& found) {
  const auto learn = [&](Floats& usual, Floats idle) {
    for (const Box& box : news)
      within(idle, in_cells(box.grown(1.3F))) = within(usual, in_cells(box.grown(1.3F))) / 2;
    usual += (idle - usual + 1e-6F) * (0.1F + 0.3F * (idle > usual).cast<float>());
  };
  learn(harmless, before.unexplained + before.colour);
  learn(harmless_solid, before.solid);
  idle_runs += (before.unexplained + before.colour > kLeastChange).cast<float>();
  for (const Box& box : news) within(idle_runs, in_cells(box.grown(1.3F))) = 0;
  births = births * 0.99F + 1e-8F;
  for (const Box& box : news) within(births, in_cells(box)) += 1;
  visits = visits * 0.995F + 1e-8F;
  float smallest = INFINITY;
  for (const Detection& detection : found) {
    if (detection.score < kSureScore) continue;
    within(visits, in_cells(detection.box)) += 1;
    smallest = std::min(smallest, detection.box.area());
  }
  if (std::isfinite(smallest)) log_object_side += (std::log(smallest) / 2 - log_object_side) * 0.1F;
  news_rate += ((news.empty() ? 0.0F : 1.0F) - news_rate) * 0.15F;
  ++runs;
}

}  // namespace offramp
