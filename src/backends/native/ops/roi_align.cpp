#include "backends/native/ops/roi_align.h"

#include <ATen/ops/arange.h>
#include <ATen/ops/avg_pool2d.h>
#include <ATen/ops/empty.h>
#include <ATen/ops/grid_sampler_2d.h>
#include <ATen/ops/stack.h>
#include <ATen/ops/tensor.h>

#include <cmath>

#include "backends/native/ops/kernels/reductions.h"
#include "backends/native/ops/tensors.h"
#include "base/parallel.h"
#include "offramp/error.h"

namespace offramp {
namespace {

/// How much of each line of a map one output cell takes. Bilinear sampling is separable, so the samples
/// along an axis add up to a few such shares.
struct Share {
  int64_t line;
  float weight;
};

std::vector<std::vector<Share>> shares_along(float low, float high, int64_t lines,
                                             const RoiAlignOptions& options) {
  const float start = low * options.scale - (options.aligned ? 0.5F : 0);
  const float extent = high * options.scale - low * options.scale;
  const float cell = (options.aligned ? extent : std::max(extent, 1.0F)) / static_cast<float>(options.size);
  const int samples = options.samples > 0 ? options.samples : static_cast<int>(std::ceil(cell));
  std::vector<std::vector<Share>> cells(options.size);
  for (int index = 0; index < options.size; ++index) {
    std::vector<Share>& shares = cells[index];
    const auto add = [&](int64_t line, float weight) {
      const auto known = std::find_if(shares.rbegin(), shares.rend(),
                                      [&](const Share& share) { return share.line == line; });
      (known != shares.rend() ? *known : shares.emplace_back(Share{line, 0})).weight +=
          weight / static_cast<float>(samples);
    };
    for (int sample = 0; sample < samples; ++sample) {
      const float at = start + static_cast<float>(index) * cell +
                       (static_cast<float>(sample) + 0.5F) * cell / static_cast<float>(samples);
      if (!(at >= -1 && at <= static_cast<float>(lines))) continue;
      const float inside = std::clamp(at, 0.0F, static_cast<float>(lines - 1));
      const float beyond = inside - std::floor(inside);
      add(static_cast<int64_t>(inside), 1 - beyond);
      if (beyond > 0) add(static_cast<int64_t>(inside) + 1, beyond);
    }
  }
  return cells;
}

void align_roi(const kernels::InputMap& map, const Box& box, const RoiAlignOptions& options, float* out) {
  const auto across = shares_along(box.x1, box.x2, map.width, options);
  std::vector<const float*> sources;
  std::vector<float> weights;
  for (const std::vector<Share>& rows : shares_along(box.y1, box.y2, map.height, options)) {
    for (const std::vector<Share>& columns : across) {
      sources.clear();
      weights.clear();
      for (const Share& row : rows) {
        for (const Share& column : columns) {
          sources.push_back(map.at(row.line, column.line));
          weights.push_back(row.weight * column.weight);
        }
      }
      kernels::weighted_sum(sources.data(), weights.data(), std::ssize(sources), map.channels, out);
      out += map.channels;
    }
  }
}

/// The same samples through ATen. A point of the grid runs from -1 to 1 between the centres of the outer
/// cells.
at::Tensor align_on_gpu(std::span<const at::Tensor> levels, std::span<const PyramidRegion> regions,
                        int size) {
  const int64_t channels = levels[0].size(1);
  const int64_t side = int64_t{RoiAlignOptions{}.samples} * size;
  const at::Tensor steps = at::arange(side, levels[0].options().dtype(at::kFloat)).add(0.5).div(side);
  at::Tensor out = at::empty({std::ssize(regions), int64_t{size} * size * channels}, levels[0].options());
  for (int level = 0; level < std::ssize(levels); ++level) {
    std::vector<int64_t> rows;
    std::vector<float> spans;
    for (int64_t row = 0; row < std::ssize(regions); ++row) {
      if (regions[row].level != level) continue;
      const Box& box = regions[row].box;
      rows.push_back(row);
      spans.insert(spans.end(), {box.x1, std::max(box.width(), 1.0F), box.y1, std::max(box.height(), 1.0F)});
    }
    if (rows.empty()) continue;
    const at::Tensor& maps = levels[level];
    const at::Tensor by_box = at::tensor(spans).view({-1, 4}).to(maps.device());
    const auto along = [&](int column, int axis) {
      const at::Tensor cells = by_box.narrow(1, column, 1).addcmul(by_box.narrow(1, column + 1, 1), steps);
      const at::Tensor points =
          cells.mul(2.0 / static_cast<double>(std::max<int64_t>(maps.size(axis) - 1, 1))).sub(1);
      return points.unsqueeze(4 - axis).expand({-1, side, side});
    };
    const at::Tensor grid = at::stack({along(0, 3), along(2, 2)}, 3).view({1, -1, side, 2});
    constexpr int64_t kBilinear = 0, kRepeatBorder = 1;
    const at::Tensor samples = at::grid_sampler_2d(maps.to(at::kFloat), grid, kBilinear, kRepeatBorder, true);
    const at::Tensor cells = at::avg_pool2d(samples, side / size).view({channels, std::ssize(rows), -1});
    out.index_copy_(0, at::tensor(rows).to(maps.device()),
                    cells.permute({1, 2, 0}).flatten(1).to(out.dtype()));
  }
  return out;
}

}  // namespace

at::Tensor align_regions(std::span<const at::Tensor> levels, std::span<const PyramidRegion> regions,
                         int size) {
  if (levels[0].is_cuda()) return align_on_gpu(levels, regions, size);
  at::Tensor out = borrow_tensor({std::ssize(regions), levels[0].size(1) * size * size});
  float* const rows = out.mutable_data_ptr<float>();
  parallel_tasks(std::ssize(regions), [&](int64_t index) {
    align_roi(input_map(levels[regions[index].level], 0), regions[index].box, {.size = size},
              rows + index * out.size(1));
  });
  return out;
}

at::Tensor roi_align(const at::Tensor& maps, std::span<const Box> boxes, const RoiAlignOptions& options) {
  constexpr float kFarthest = 1e5;  // In cells.
  check_maps(maps, maps.dim() == 4 ? maps.size(1) : 1, "roi_align");
  if (maps.size(0) != 1) throw InputError("roi_align got ", maps.size(0), " maps; expected 1");
  checked("the output size", options.size, 1, 1024);
  checked("the number of samples", options.samples, 0, 64);
  for (const Box& box : boxes) {
    for (const float edge : {box.x1, box.y1, box.x2, box.y2})
      checked("a box's edge", edge * options.scale, -kFarthest, kFarthest);
  }
  const at::Tensor input = channels_last(maps);
  at::Tensor output = borrow_maps(std::ssize(boxes), maps.size(1), options.size, options.size);
  parallel_tasks(std::ssize(boxes), [&](int64_t index) {
    align_roi(input_map(input, 0), boxes[index], options, output_map(output, index).data);
  });
  return output;
}

}  // namespace offramp
