#include "gate/run_planner.h"

#include <cmath>

#include "track/grey.h"

namespace offramp {
namespace {

/// A region reaches at least this far past a box: in cells of the grid, and in the box's own sides.
constexpr float kMarginCells = 0.8F;
constexpr float kMarginSides = 0.25F;
/// A call of the model costs as much as this many cells, however small its input.
constexpr float kCellsOfACall = 30;
/// Each new shape of input costs the runtime as much as a whole run, so a region's sides come from a short
/// ladder. Below its first rung, a detector has too little around an object.
constexpr float kLeastCells = 6;
constexpr float kRung = 1.42F;
constexpr size_t kMostStakes = 16;
constexpr float kRounding = 0.01F;  // Cells.
/// What a region's cell costs beside one of a whole run, whose shape is compiled in.
constexpr float kCellCost = 1.1F;

Box outward_to_whole(const Box& cells) {
  return {std::floor(cells.x1 + kRounding), std::floor(cells.y1 + kRounding), std::ceil(cells.x2 - kRounding),
          std::ceil(cells.y2 - kRounding)};
}

float rung_for(float cells, float most) {
  float rung = kLeastCells;
  while (rung < cells) rung = static_cast<float>(static_cast<int>(rung * kRung + 0.6F));
  return std::min(rung, most);
}

bool holds(const Box& region, const Box& box) { return region.joined(box) == region; }

}  // namespace

RunPlanner::RunPlanner(const std::optional<RegionGrid>& grid, const Box& bounds)
    : grid_(grid && grid->cells > 0 ? grid : std::nullopt), bounds_(bounds) {
  if (grid_) all_cells_ = outward_to_whole(to_cells(bounds));
}

Box RunPlanner::to_cells(const Box& box) const {
  const Box& cell = grid_->cell;
  return box.moved(-cell.x1, -cell.y1).scaled(1 / cell.width(), 1 / cell.height());
}

std::vector<Box> RunPlanner::to_frame(std::vector<Box> regions) const {
  const Box& cell = grid_->cell;
  for (Box& region : regions)
    region = standardised(region)
                 .scaled(cell.width(), cell.height())
                 .moved(cell.x1, cell.y1)
                 .intersection(bounds_);
  return regions;
}

Box RunPlanner::padded(const Box& box) const {
  const Box cells = to_cells(box);
  const float margin = kMarginCells + kMarginSides * side_of(cells);
  return outward_to_whole(box_of(edges_of(cells) + Edges(-1, -1, 1, 1) * margin)).intersection(all_cells_);
}

Box RunPlanner::standardised(const Box& region) const {
  const float width = rung_for(region.width(), all_cells_.width()),
              height = rung_for(region.height(), all_cells_.height());
  return Box{0, 0, width, height}.moved(
      std::clamp(region.x1 - std::floor((width - region.width()) / 2), all_cells_.x1, all_cells_.x2 - width),
      std::clamp(region.y1 - std::floor((height - region.height()) / 2), all_cells_.y1,
                 all_cells_.y2 - height));
}

double RunPlanner::share(std::span<const Box> regions) const {
  double cells = 0;
  for (const Box& region : regions) cells += outward_to_whole(to_cells(region)).area();
  return cells / grid_->cells;
}

double RunPlanner::cost(const Box& region) const {
  const float cells =
      rung_for(region.width(), all_cells_.width()) * rung_for(region.height(), all_cells_.height());
  return (cells * kCellCost + kCellsOfACall) / static_cast<float>(grid_->cells);
}

double RunPlanner::cost(std::span<const Box> regions) const {
  double sum = 0;
  for (const Box& region : regions) sum += cost(region);
  return sum;
}

void RunPlanner::merge_overlaps(std::vector<Box>& regions) const {
  for (size_t first = 0; first < regions.size(); ++first) {
    for (size_t second = first + 1; second < regions.size(); ++second) {
      const Box both = regions[first].joined(regions[second]);
      if (cost(both) > cost(regions[first]) + cost(regions[second])) continue;
      regions[first] = both;
      regions.erase(regions.begin() + static_cast<std::ptrdiff_t>(second));
      merge_overlaps(regions);
      return;
    }
  }
}

// Each stake in turn seeds a region, which takes in every other that pays for the room it needs. The best
// region is kept, and the stakes that it leaves are tried again.
RunPlan RunPlanner::plan(std::vector<Stake> stakes, double whole_gain, double price, double to_beat) const {
  double regional_gain = 0;
  for (const Stake& stake : stakes) regional_gain += stake.gain;
  RunPlan whole{{}, whole_gain + regional_gain - price};
  if (!grid_ || regional_gain - price * cost(Box{}) <= std::max(to_beat, whole.benefit)) return whole;

  std::ranges::sort(stakes, std::greater(), &Stake::gain);
  stakes.resize(std::min(stakes.size(), kMostStakes));
  for (Stake& stake : stakes) stake.box = padded(stake.box);
  const auto benefit_of = [&](const Box& region) {
    double gain = 0;
    for (const Stake& stake : stakes) gain += holds(region, stake.box) ? stake.gain : 0;
    return gain - price * cost(region);
  };
  RunPlan parts;
  while (true) {
    Stake best{{}, 0};
    for (const Stake& seed : stakes) {
      if (best.gain > 0 && holds(best.box, seed.box)) continue;
      Stake grown{seed.box, benefit_of(seed.box)};
      for (const Stake& other : stakes) {
        if (holds(grown.box, other.box)) continue;
        const Box both = grown.box.joined(other.box);
        if (const double benefit = benefit_of(both); benefit > grown.gain) grown = {both, benefit};
      }
      if (grown.gain > best.gain) best = grown;
    }
    if (best.gain <= 0) break;
    parts.regions.push_back(best.box);
    parts.benefit += best.gain;
    std::erase_if(stakes, [&](const Stake& stake) { return holds(best.box, stake.box); });
  }
  if (parts.regions.empty() || whole.benefit >= parts.benefit) return whole;
  merge_overlaps(parts.regions);
  return {to_frame(std::move(parts.regions)), parts.benefit};
}

std::vector<Box> RunPlanner::widened(std::vector<Box> regions, std::span<const Box> boxes) const {
  constexpr double kMostCost = 0.7;
  for (Box& region : regions) region = outward_to_whole(to_cells(region));
  for (const Box& box : boxes) regions.push_back(padded(box.grown(1.5F)));
  merge_overlaps(regions);
  return cost(regions) < kMostCost ? to_frame(std::move(regions)) : std::vector<Box>{};
}

bool RunPlanner::is_cut(const Box& box, std::span<const Box> regions) const {
  // In cells. A detector often ends the box of a part a little short of the picture's edge.
  constexpr float kClearance = 0.15F;
  const Box room = box_of(edges_of(box) + outward(grid_->cell) * kClearance).intersection(bounds_);
  return std::ranges::none_of(regions, [&](const Box& region) { return holds(region, room); });
}

}  // namespace offramp
