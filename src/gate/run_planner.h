#pragma once

#include <optional>
#include <span>
#include <vector>

#include "offramp/model_interfaces.h"

namespace offramp {

/// A place where the detector's boxes would gain this much agreement, summed over frames.
struct Stake {
  Box box;
  double gain;
};

struct RunPlan {
  std::vector<Box> regions{};  ///< Empty for the whole frame.
  double benefit = 0;          ///< The gain, less the price of the work.
};

/// Chooses what part of a frame to show the detector. Boxes are in the frame's pixels.
class RunPlanner {
 public:
  RunPlanner(const std::optional<RegionGrid>& grid, const Box& bounds);

  /// `price` is that of a whole run, and `whole_gain` what only a whole run would gain. A plan that
  /// cannot pass the benefit `to_beat` is not worked out.
  RunPlan plan(std::vector<Stake> stakes, double whole_gain, double price, double to_beat = 0) const;

  /// Regions that also hold `boxes` with room to spare, or none if the whole frame is as cheap.
  std::vector<Box> widened(std::vector<Box> regions, std::span<const Box> boxes) const;

  /// Of the pixels of a whole run's input.
  double share(std::span<const Box> regions) const;
  /// Whether a box ends where its region does, and so may be a part of something larger.
  bool is_cut(const Box& box, std::span<const Box> regions) const;

 private:
  // These work in cells of the grid.
  Box to_cells(const Box& box) const;
  /// With a margin, in whole cells.
  Box padded(const Box& box) const;
  /// Grown to one of the few sizes that are used.
  Box standardised(const Box& region) const;
  /// In whole runs.
  double cost(const Box& region) const;
  double cost(std::span<const Box> regions) const;
  void merge_overlaps(std::vector<Box>& regions) const;
  std::vector<Box> to_frame(std::vector<Box> regions) const;

  std::optional<RegionGrid> grid_;
  Box bounds_, all_cells_;
};

}  // namespace offramp
