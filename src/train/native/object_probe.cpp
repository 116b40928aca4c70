#include "train/native/object_probe.h"

#include <ATen/CPUGeneratorImpl.h>
#include <ATen/ops/eye.h>
#include <ATen/ops/linalg_solve.h>
#include <ATen/ops/randperm.h>
#include <ATen/ops/zeros.h>

#include <cmath>

#include "offramp/error.h"

namespace offramp {
namespace {

/// [rows * columns]
at::Tensor centre_map(std::span<const Detection> objects, int64_t rows, int64_t columns) {
  constexpr float kLowestScore = 0.5F;
  constexpr float kSpreadPerExtent = 0.3F;
  constexpr float kLeastSpread = 0.6F;  // In cells, so that a small object cannot fall between them.
  at::Tensor map = at::zeros({rows * columns});
  float* const cells = map.mutable_data_ptr<float>();
  for (const Detection& object : objects) {
    if (object.score < kLowestScore) continue;
    const Box box = object.box.scaled(static_cast<float>(columns), static_cast<float>(rows));
    const auto bell = [&](int64_t cell, float low, float high) {
      const float distance = (static_cast<float>(cell) - (low + high) / 2) /
                             std::hypot(kSpreadPerExtent * (high - low), kLeastSpread);
      return std::exp(-distance * distance / 2);
    };
    for (int64_t cell = 0; cell < rows * columns; ++cell) {
      cells[cell] = std::max(cells[cell], object.score * bell(cell % columns, box.x1, box.x2) *
                                              bell(cell / columns, box.y1, box.y2));
    }
  }
  return map;
}

/// `penalty` is relative to the mean of the diagonal.
at::Tensor solve_ridge(const at::Tensor& gram, const at::Tensor& target, double penalty) {
  const at::Tensor ridge =
      at::eye(gram.size(0), at::kDouble).mul(gram.diag().mean().item<double>() * penalty + 1e-9);
  return at::linalg_solve(gram.to(at::kDouble).add(ridge), target.to(at::kDouble)).to(at::kFloat);
}

}  // namespace

ObjectProbe fit_object_probe(std::span<const CachedClip> clips, int stage, const Progress& progress) {
  constexpr int64_t kFrames = 600;
  constexpr int64_t kCellsPerFrame = 600;
  const int64_t channels = clips[0].frames[0].features(stage).scale.numel();
  const int64_t frames_per_clip = std::max<int64_t>(kFrames / std::ssize(clips), 1);
  const at::Generator random = at::detail::createCPUGenerator(0);
  at::Tensor scatter = at::zeros({channels, channels});
  at::Tensor between = at::zeros({channels, channels});
  at::Tensor with_centres = at::zeros({channels});
  at::Tensor sum = at::zeros({channels});
  int64_t count = 0;

  for (int64_t index = 0; index < std::ssize(clips); ++index) {
    const std::vector<CachedFrame>& frames = clips[index].frames;
    const int64_t taken = std::min(frames_per_clip, std::ssize(frames));
    for (int64_t step = 0; step < taken; ++step) {
      progress(concat("fitting the attention of exit ", stage + 1), index, std::ssize(clips));
      const CachedFrame& frame = frames[step * std::ssize(frames) / taken];
      const at::Tensor values = frame.features(stage).values();
      const at::Tensor cells =
          at::randperm(values.size(0) * values.size(1), random).slice(0, 0, kCellsPerFrame);
      const at::Tensor rows = values.flatten(0, 1).index_select(0, cells);
      // Only differences within a scene will matter, so each frame's own mean is taken out.
      const at::Tensor mean = rows.mean(0);
      rows.sub_(mean);
      scatter.addmm_(rows.t(), rows);
      with_centres.addmv_(rows.t(),
                          centre_map(frame.objects, values.size(0), values.size(1)).index_select(0, cells));
      between.addr_(mean, mean, 1, rows.size(0));
      sum.add_(mean, rows.size(0));
      count += rows.size(0);
    }
  }
  return {.centres = solve_ridge(scatter, with_centres, 0.1),
          .unit = solve_ridge(scatter.add(between), sum, 0.01),
          .mean = sum.div(count),
          .spread = std::sqrt(scatter.trace().item<double>() / static_cast<double>(count) + 1e-12)};
}

}  // namespace offramp
