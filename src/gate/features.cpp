#include "gate/features.h"

#include <cmath>

namespace offramp {
namespace {

constexpr int kCell = SmallFrame::kCell;
constexpr size_t kMostSpots = 16, kMostSpecks = 2;

float flag(bool value) { return value ? 1 : 0; }
/// Spreads an amount of 0 or more, so that little and very much both tell.
float soft(float amount, float unit = 0.1F) { return std::log(1 + amount / unit); }
float log_odds(float share) { return std::log((share + 0.005F) / (1.005F - share)); }
/// The smallest boxes of the training footage are mostly the detector's mistakes, which says nothing of other
/// cameras.
float log_side(float pixels) { return std::log(std::max(pixels, 8.0F)); }

/// The mean of the square of cells within `radius` of one; those beyond the frame count as 0.
float around(const Floats& map, Eigen::Index x, Eigen::Index y, int radius) {
  const auto reach = static_cast<float>(radius);
  return within(map, Box{-reach, -reach, reach + 1, reach + 1}.moved(x, y)).sum() /
         ((2 * reach + 1) * (2 * reach + 1));
}

float mean_within(const Floats& map, const Box& box) {
  const auto cells = within(map, in_cells(box));
  return cells.size() > 0 ? cells.mean() : 0;
}

float gap_to_edge(const Box& box, const Box& bounds) {
  return std::max(std::min({box.x1, box.y1, bounds.x2 - box.x2, bounds.y2 - box.y2}), 0.0F);
}

using Context = Eigen::Matrix<float, GateFeatures::kContextCount, 1>;

Context context_of(const BackgroundModel& background, const ChangeMaps& maps,
                   const SceneStatistics& statistics, int age) {
  return {std::log(static_cast<float>(std::min(age, 150))),
          soft(background.noise(), 0.5F),
          soft(background.camera_offset().norm(), 1),
          soft(background.camera_step().norm(), 0.5F),
          soft(std::abs(std::log(background.gain())), 0.02F),
          soft(maps.unexplained.mean(), 0.02F),
          soft(statistics.harmless.mean(), 0.02F),
          1 / (1 + statistics.runs / 4),
          soft(statistics.news_rate, 0.05F),
          statistics.log_object_side};
}

void describe_track(const Track& track, const std::vector<Track>& tracks, const Box& bounds,
                    const ChangeMaps& maps, const Context& context, Eigen::Ref<Eigen::VectorXf> features) {
  const Box box = track.box();
  const Track::Evidence& seen = track.evidence();
  const Track::Record& record = track.record();
  float overlap = 0, hidden = 0, crowd = 0;
  for (const Track& other : tracks) {
    if (&other == &track) continue;
    crowd += iou(box.grown(1.5F), other.box().grown(1.5F));
    if (!other.shown) continue;
    overlap = std::max(overlap, iou(box, other.box()));
    hidden = std::max(hidden, box.intersection(other.box()).area() / box.area());
  }
  const float side = std::sqrt(box.area());
  const float travelled = std::hypot((box.x1 + box.x2 - seen.start.x1 - seen.start.x2) / box.width(),
                                     (box.y1 + box.y2 - seen.start.y1 - seen.start.y2) / box.height()) /
                          2;
  features << context, flag(track.shown), flag(track.id >= 0), flag(track.is_moving()), flag(track.is_cut()),
      log_odds(track.detection().score), log_odds(record.mean_score), 1.0F / static_cast<float>(record.hits),
      static_cast<float>(std::min(record.misses, 3)), soft(record.error), log_side(side),
      log_side(std::min(box.width(), box.height())), box.intersection(bounds).area() / box.area(),
      soft(std::min(gap_to_edge(box, bounds) / side, 3.0F)), soft(travelled),
      soft(track.filter().velocity().norm(), 0.02F), std::log(box.area() / seen.start.area()),
      soft(std::abs(std::log(box.area() / seen.start.area()))), soft(seen.contrast, 5), soft(seen.mismatch),
      soft(seen.worst_mismatch), soft(seen.summed_mismatch, 0.3F), soft(seen.wear), soft(seen.swerve),
      seen.latest.inside, seen.latest.inside - seen.first.inside, soft(seen.latest.around, 0.05F),
      seen.latest.around - seen.first.around,
      soft((seen.latest.centre - seen.first.centre).matrix().norm(), 0.05F),
      soft((seen.latest.spread / seen.first.spread).log().abs().sum()), overlap, hidden, soft(crowd, 0.3F),
      soft(mean_within(maps.changed, box), 1), soft(mean_within(maps.unexplained, box.grown(1.8F))),
      soft(track.adjustment().abs().sum()), soft(track.last_surprise().abs().sum());
}

struct Spot {
  Eigen::Index x, y;
  float novelty;
};

std::vector<Spot> find_spots(const ChangeMaps& maps, const SceneStatistics& statistics) {
  const Floats salience =
      maps.unexplained + maps.solid + maps.colour + maps.changed * (maps.under_shown - maps.under_moving) / 4;
  std::vector<Spot> spots;
  for (Eigen::Index y = 0; y < salience.rows(); ++y) {
    for (Eigen::Index x = 0; x < salience.cols(); ++x) {
      const float here = salience(y, x);
      if (here < kLeastChange || here < within(salience, Box{-1, -1, 2, 2}.moved(x, y)).maxCoeff()) continue;
      spots.push_back({x, y, here / (1 + statistics.harmless(y, x) + statistics.restless(y, x))});
    }
  }
  const auto kept = spots.begin() + std::min(spots.size(), kMostSpots);
  std::ranges::partial_sort(spots, kept, std::greater(), &Spot::novelty);
  spots.erase(kept, spots.end());
  return spots;
}

/// Whether few runs have yet looked at change here. The border, where objects come in bit by bit, gets more.
bool is_untried(const Spot& spot, const ChangeMaps& maps, const SceneStatistics& statistics) {
  constexpr float kRuns = 1.5F, kRunsAtBorder = 5.5F;
  const bool at_border =
      std::min({spot.x, spot.y, maps.changed.cols() - 1 - spot.x, maps.changed.rows() - 1 - spot.y}) <= 1;
  const float tried = within(statistics.idle_runs, Box{-3, -3, 4, 4}.moved(spot.x, spot.y)).maxCoeff();
  return maps.unexplained(spot.y, spot.x) + maps.colour(spot.y, spot.x) >= kLeastChange &&
         tried < (at_border ? kRunsAtBorder : kRuns);
}

}  // namespace

Eigen::MatrixXf GateFeatures::of_edges(const std::vector<Track>& tracks, const Box& bounds, int age) {
  Eigen::MatrixXf features(kCounts[kEdges], 4 * tracks.size());
  const auto signed_soft = [](const Edges& amounts, float unit) -> Edges {
    return amounts.sign() * (1 + amounts.abs() / unit).log();
  };
  for (int index = 0; index < std::ssize(tracks); ++index) {
    const Track& track = tracks[index];
    const Track::Evidence& seen = track.evidence();
    const Box& box = track.filter().box();
    const Eigen::Array2f velocity = track.filter().velocity();
    const Edges speed = signed_soft(Edges(-velocity[0], -velocity[1], velocity[0], velocity[1]), 0.03F);
    const Edges travelled = signed_soft((edges_of(box) - edges_of(seen.start)) / outward(box), 0.1F);
    const Edges room = ((edges_of(bounds) - edges_of(box)) / outward(box)).max(-0.5F).min(0.5F);
    const float misshapen = std::log(box.width() / box.height()) - track.record().shape;
    for (int edge = 0; edge < 4; ++edge) {
      const int opposite = (edge + 2) % 4, left = (edge + 1) % 4, right = (edge + 3) % 4;
      const bool upright = edge % 2 == 0;
      features.col(4 * index + edge) << seen.latest.bands.col(edge), seen.first.bands.col(edge),
          seen.moving.bands.col(edge), flag(edge == 1), flag(edge == 3), speed[edge], std::abs(speed[left]),
          travelled[edge], travelled[opposite], travelled[left] + travelled[right], room[edge],
          room[opposite], std::min(room[left], room[right]), flag(track.cut_edges()[edge]),
          flag(track.cut_edges()[opposite]), flag(track.cut_edges()[left] || track.cut_edges()[right]),
          upright ? misshapen : -misshapen, log_side(upright ? box.width() : box.height()),
          log_side(upright ? box.height() : box.width()), track.last_surprise()[edge],
          std::log(static_cast<float>(std::min(age, 150))), soft(seen.wear), soft(seen.summed_mismatch, 0.3F),
          soft(seen.latest.around, 0.05F), soft(seen.first.around, 0.05F), log_odds(track.detection().score);
    }
  }
  return features;
}

GateFeatures::GateFeatures(const BackgroundModel& background, const std::vector<Track>& tracks,
                           const ChangeMaps& maps, const SceneStatistics& statistics, int age) {
  const Box& bounds = background.frame().bounds;
  const Context context = context_of(background, maps, statistics, age);
  of[kTracks].resize(kCounts[kTracks], std::ssize(tracks));
  float shown = 0, moving = 0;
  for (int index = 0; index < std::ssize(tracks); ++index) {
    describe_track(tracks[index], tracks, bounds, maps, context, of[kTracks].col(index));
    shown += flag(tracks[index].shown);
    moving += flag(tracks[index].is_moving());
  }

  const std::vector<Spot> peaks = find_spots(maps, statistics);
  const Floats novel = (maps.unexplained + maps.colour - 2 * statistics.harmless).max(0);
  const Floats novel_solid = (maps.solid - 2 * statistics.harmless_solid).max(0);
  const float all_novel_solid = soft(novel_solid.mean(), 0.02F);
  of[kSpots].resize(kCounts[kSpots], std::ssize(peaks));
  for (int rank = 0; rank < std::ssize(peaks); ++rank) {
    const auto near = [x = peaks[rank].x, y = peaks[rank].y](const Floats& map, int radius) {
      return soft(around(map, x, y, radius));
    };
    const Box& cell =
        spots.emplace_back(Box{0, 0, 1, 1}.moved(peaks[rank].x, peaks[rank].y).scaled(kCell, kCell));
    has_new_speck |= peaks.size() <= kMostSpecks && is_untried(peaks[rank], maps, statistics);
    of[kSpots].col(rank) << context, soft(static_cast<float>(rank), 1),
        soft(static_cast<float>(peaks.size()), 1), soft(std::min(gap_to_edge(cell, bounds), 64.0F), kCell),
        near(maps.unexplained, 0), near(maps.unexplained, 1), near(maps.unexplained, 2),
        near(maps.unexplained, 5), near(maps.changed, 1), near(maps.edges, 0), near(maps.edges, 1),
        near(maps.edges, 3), near(maps.colour, 0), near(maps.colour, 2), near(maps.motion, 0),
        near(maps.motion, 2), near(maps.foreground, 0), near(maps.foreground, 2), near(novel, 0),
        near(novel, 1), near(novel, 3), near(statistics.harmless, 0), near(statistics.harmless, 1),
        near(statistics.harmless, 3), near(statistics.restless, 1), near(statistics.restless, 3),
        near(statistics.births, 1), near(statistics.visits, 1), near(maps.under_shown, 0),
        near(maps.under_shown, 2), near(maps.under_moving, 1), near(maps.under_moving, 4),
        near(maps.under_faint, 1), near(maps.solid, 0), near(maps.solid, 2),
        near(statistics.harmless_solid, 2), near(novel_solid, 1), near(novel_solid, 3), all_novel_solid;
  }

  of[kWholeFrame].resize(kCounts[kWholeFrame], 1);
  of[kWholeFrame] << context, soft(shown, 1), soft(moving, 1),
      soft(static_cast<float>(tracks.size()) - shown, 1), soft(static_cast<float>(peaks.size()), 1),
      soft(novel.mean(), 0.02F), soft(maps.changed.mean(), 0.02F), soft(maps.motion.mean(), 0.02F),
      all_novel_solid;
}

}  // namespace offramp
