#include <cmath>

#include "backends/openvino/families/decoding.h"
#include "base/parallel.h"

namespace offramp {
namespace {

constexpr int kFinest = 8, kCoarsest = 32;
constexpr int kFocusChannels =
    12;  // Its stem stacks four pixels. Other YOLOs with this output have none such.

/// [1, cells, 5 + classes]: a box, the chance of an object, and that of each class.
std::vector<Detection> decode(const Output& output, bool in_pixels, Size input, float min_score) {
  constexpr float kOverlap = 0.45F;
  std::vector<Detection> candidates;
  const int64_t width = output.shape[2];
  const float* row = output.values.data();
  for (int stride = kFinest; stride <= kCoarsest; stride *= 2) {
    const int64_t columns = ceil_div(input.width, stride);
    for (int64_t cell = 0; cell < cell_count(input, stride, stride); ++cell, row += width) {
      if (row[4] < min_score) continue;
      const float* const best = std::max_element(row + 5, row + width);
      if (row[4] * *best < min_score) continue;
      const int64_t x = cell % columns, y = cell / columns;
      const Box box = in_pixels ? from_centre(row[0], row[1], row[2], row[3])
                                : from_centre(row[0] + x, row[1] + y, std::exp(row[2]), std::exp(row[3]))
                                      .scaled(stride, stride);
      candidates.push_back({box, row[4] * *best, static_cast<int>(best - row - 5)});
    }
  }
  return without_overlaps(std::move(candidates), kOverlap);
}

}  // namespace

std::optional<DetectorFormat> recognise_yolox(const Graph& graph, const GraphFiles& /*files*/) {
  constexpr float kUsualScore = 0.3F;
  const std::optional<Size> input = fixed_input(graph);
  const Shape& shape = graph.outputs[0].shape;
  if (graph.inputs.size() != 1 || graph.outputs.size() != 1 || graph.stem_channels != kFocusChannels ||
      !fits(shape, {1, input ? cell_count(*input, kFinest, kCoarsest) : kDynamic, kDynamic}) || shape[2] <= 5)
    return std::nullopt;
  // Only an export with --decode_in_inference takes the sides' exponentials itself.
  const auto read = [in_pixels = graph.count("Exp") > 0, width = shape[2]](const std::vector<Output>& outputs,
                                                                           Size size, float min_score) {
    return decode(checked_output(outputs, 0, {1, cell_count(size, kFinest, kCoarsest), width}), in_pixels,
                  size, min_score);
  };
  return DetectorFormat{"YOLOX",
                        {.fit = InputGeometry::Fit::top_left},
                        {.normalisation = kZeroTo255, .bgr = true},
                        kUsualScore,
                        shape[2] - 5,
                        {},
                        read,
                        {},
                        true};
}

}  // namespace offramp
