#include "ops/roi_align.h"

#include <cmath>

#include "offramp/error.h"
#include "ops/kernels/reductions.h"
#include "ops/parallel.h"
#include "ops/tensors.h"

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

}  // namespace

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
