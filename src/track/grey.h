#pragma once

#include <Eigen/Core>
#include <cmath>
#include <cstdint>

#include "offramp/box.h"

// Whole-picture steps on bytes, written so that the compiler vectorises them.
namespace offramp {

using Grey = Eigen::Array<uint8_t, Eigen::Dynamic, Eigen::Dynamic, Eigen::RowMajor>;
using Floats = Eigen::Array<float, Eigen::Dynamic, Eigen::Dynamic, Eigen::RowMajor>;

/// The elements of `map` that `box` touches; perhaps none.
template <class Map>
auto within(Map& map, const Box& box) {
  const auto clamped = [](float edge, Eigen::Index end) {
    return static_cast<Eigen::Index>(std::clamp(edge, 0.0F, static_cast<float>(end)));
  };
  const Eigen::Index left = clamped(box.x1, map.cols()), top = clamped(box.y1, map.rows());
  return map.block(top, left, std::max(clamped(std::ceil(box.y2), map.rows()), top) - top,
                   std::max(clamped(std::ceil(box.x2), map.cols()), left) - left);
}

/// Left, top, right, bottom.
using Edges = Eigen::Array4f;
inline Edges edges_of(const Box& box) { return {box.x1, box.y1, box.x2, box.y2}; }
inline Box box_of(const Edges& edges) { return {edges[0], edges[1], edges[2], edges[3]}; }
inline Eigen::Vector2f centre_of(const Box& box) { return {(box.x1 + box.x2) / 2, (box.y1 + box.y2) / 2}; }
inline Box moved(const Box& box, const Eigen::Vector2f& step) { return box.moved(step.x(), step.y()); }
/// Of a square of the same area.
inline float side_of(const Box& box) { return std::sqrt(box.area()); }
/// The share of `box` that lies in `other`.
inline float share_in(const Box& box, const Box& other) {
  return box.intersection(other).area() / box.area();
}
/// How far each edge moves when it goes outward by the box's own width or height.
inline Edges outward(const Box& box) { return {-box.width(), -box.height(), box.width(), box.height()}; }

/// No pixel differs by more than this, so that a bright speck cannot outweigh a dim object.
inline constexpr int kMostDifference = 48;

/// How far `a` and `b` differ, beyond `tolerance` plus `floor`.
Grey difference(const Grey& a, const Grey& b, const Grey& tolerance, int floor);
Grey difference(const Grey& a, const Grey& b, int floor);

/// The same for their edges, which light and shadow leave nearly as they were.
Grey edge_difference(const Grey& a, const Grey& b, const Grey& tolerance, int floor);

/// The most by which each pixel would change if the picture moved by a third of a pixel.
Grey slack(const Grey& picture);
/// The same for three pixels.
Grey wide_slack(const Grey& picture);

Grey brightened(const Grey& picture, float gain);

/// Moves each pixel of `picture` toward that of `goal` by at most `levels`.
Grey approached(const Grey& picture, const Grey& goal, int levels);

/// Moves `picture` by whole pixels, and takes what comes into view from `fill`.
void shift(Grey& picture, int across, int down, const Grey& fill);

/// The mean of each square of `side` pixels, which is 2, 4 or 8.
Floats cell_means(const Grey& picture, int side);

inline constexpr int kMostSamples = 48;

/// `region` as `side` by `side` averages, at most that many. Past the picture's edge, the edge repeats.
Floats resample(const Grey& picture, const Box& region, int side);

float median(Floats values);

}  // namespace offramp
