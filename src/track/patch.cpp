#include "track/patch.h"

#include <Eigen/Cholesky>
#include <cmath>

namespace offramp {
namespace {

// In grey levels: a difference past the first counts for no more, and one of the second has half the say in a
// step.
constexpr float kOutlier = 60, kHalfTrusted = 7;

template <class Seen>
float summed_mismatch(const Patch& patch, const Seen& seen, const Patch& weights) {
  Eigen::Array<float, 1, kPatchSide> sums = Eigen::Array<float, 1, kPatchSide>::Zero();
  for (int y = 0; y < kPatchSide; ++y)
    sums += (patch.row(y) - seen.row(y)).abs().min(kOutlier) * weights.row(y);
  return sums.sum();
}

float total(const Patch& weights) { return weights.sum() + 1e-6F; }

Box moved_by_samples(const Box& box, float across, float down) {
  return box.moved(across * box.width() / kPatchSide, down * box.height() / kPatchSide);
}

}  // namespace

float mismatch(const Patch& a, const Patch& b, const Patch& weights) {
  return summed_mismatch(a, b, weights) / total(weights);
}

float contrast(const Patch& patch, const Patch& weights) {
  return ((patch - (patch * weights).sum() / total(weights)).abs() * weights).sum() / total(weights);
}

Box search(const Grey& picture, const Patch& patch, const Patch& weights, const Box& guess, int reach,
           float reluctance) {
  const int side = kPatchSide + 2 * reach;
  const Floats window = resample(picture, guess.grown(static_cast<float>(side) / kPatchSide), side);
  const float per_step = reluctance * total(weights) / static_cast<float>(reach);
  float least = INFINITY;
  Eigen::Vector2i best(0, 0);
  const auto consider = [&](int x, int y) {
    if (std::abs(x) > reach || std::abs(y) > reach) return;
    const float cost =
        summed_mismatch(patch, window.block<kPatchSide, kPatchSide>(reach + y, reach + x), weights) +
        per_step * std::sqrt(static_cast<float>(x * x + y * y));
    if (cost < least) least = cost, best = {x, y};
  };
  // The black squares of a chessboard, and then the best one's neighbours.
  for (int y = -reach; y <= reach; ++y) {
    for (int x = -reach + (y + reach) % 2; x <= reach; x += 2) consider(x, y);
  }
  const Eigen::Vector2i near = best;
  for (const int step : {-1, 1}) consider(near.x() + step, near.y()), consider(near.x(), near.y() + step);
  return moved_by_samples(guess, static_cast<float>(best.x()), static_cast<float>(best.y()));
}

Box refine(const Patch& patch, const Patch& seen, const Patch& weights, const Box& box, bool with_scale) {
  constexpr int kInner = kPatchSide - 2;
  using Inner = Eigen::Array<float, kInner, kInner, Eigen::RowMajor>;
  const auto inner = [](const Patch& of, int x, int y) { return of.block<kInner, kInner>(1 + y, 1 + x); };
  const Patch both = (patch + seen) / 4;
  const Inner across = inner(both, 1, 0) - inner(both, -1, 0);
  const Inner down = inner(both, 0, 1) - inner(both, 0, -1);
  const auto from_centre =
      Eigen::Array<float, kInner, 1>::LinSpaced(-(kInner - 1.0F) / kPatchSide, (kInner - 1.0F) / kPatchSide)
          .eval();
  const Inner outward = across.rowwise() * from_centre.transpose() + down.colwise() * from_centre;
  const Inner error = inner(patch, 0, 0) - inner(seen, 0, 0);
  const Inner trust = inner(weights, 0, 0) / (1 + (error * (1 / kHalfTrusted)).square());

  // The last unknown is a change of brightness.
  const Inner slopes[] = {across, down, with_scale ? outward : Inner::Zero(), Inner::Ones()};
  Eigen::Matrix4f normal;
  Eigen::Vector4f pull;
  for (int i = 0; i < 4; ++i) {
    const Inner trusted = slopes[i] * trust;
    pull[i] = (trusted * error).sum();
    for (int j = 0; j <= i; ++j) normal(i, j) = normal(j, i) = (trusted * slopes[j]).sum();
  }
  const float damping = 3 * (trust.sum() + 1e-3F);  // A flat patch stays where it is.
  normal.diagonal() += Eigen::Vector4f(1, 1, 1, 0.1F) * damping;
  const Eigen::Vector4f step = normal.ldlt().solve(pull).cwiseMax(-1).cwiseMin(1);
  return moved_by_samples(box, step[0], step[1]).grown(1 + step[2] * 2 / kPatchSide);
}

}  // namespace offramp
