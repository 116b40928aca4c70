#include "backends/openvino/families/decoding.h"

#include <cmath>

#include "base/parallel.h"
#include "offramp/error.h"
#include "track/nms.h"

namespace offramp {

Output checked_output(const std::vector<Output>& outputs, int index, const Shape& pattern) {
  const Output& output = outputs.at(index);
  if (!fits(output.shape, pattern))
    throw ModelError("an output has the shape ", to_string(output.shape), "; expected ", to_string(pattern));
  int not_numbers = 0;
  for (const float value : output.values) not_numbers |= std::isnan(value) ? 1 : 0;
  if (not_numbers != 0) throw ModelError("it gave NaN: its weights are damaged");
  return output;
}

int class_id_of(float value) {
  constexpr float kMostClasses = 1e6;
  if (value < 0 || value > kMostClasses || value != std::floor(value))
    throw ModelError("it gave the class ", value);
  return static_cast<int>(value);
}

int64_t cell_count(Size input, int finest, int coarsest) {
  int64_t cells = 0;
  for (int stride = finest; stride <= coarsest; stride *= 2)
    cells += ceil_div(input.width, stride) * ceil_div(input.height, stride);
  return cells;
}

std::optional<Size> fixed_input(const Graph& graph) {
  const Shape& shape = graph.inputs[0].shape;
  if (shape[2] == kDynamic) return std::nullopt;
  return Size{static_cast<int>(shape[3]), static_cast<int>(shape[2])};
}

std::vector<Detection> without_overlaps(std::vector<Detection> candidates, float iou_threshold) {
  constexpr size_t kMostCandidates = 30000, kMostBoxes = 1000;  // As in Ultralytics.
  if (candidates.size() > kMostCandidates) {
    sort_best_first(candidates);
    candidates.resize(kMostCandidates);
  }
  return suppress_by_class(candidates, iou_threshold, kMostBoxes);
}

}  // namespace offramp
