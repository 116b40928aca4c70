#pragma once

#include "backends/openvino/families/family.h"

// What the families share in reading their outputs.
namespace offramp {

/// Throws `ModelError` unless it has this shape, and no NaN.
Output checked_output(const std::vector<Output>& outputs, int index, const Shape& pattern);

inline Box from_centre(float x, float y, float width, float height) {
  return {x - width / 2, y - height / 2, x + width / 2, y + height / 2};
}

/// From a centre and sides in shares of the input, as DETR gives them.
inline Box from_shares(const float* box, Size input) {
  return from_centre(box[0], box[1], box[2], box[3]).scaled(input.width, input.height);
}

/// Throws `ModelError` unless it is a whole number from 0.
int class_id_of(float value);

/// The cells of YOLO's maps, whose strides double from `finest` to `coarsest`.
int64_t cell_count(Size input, int finest, int coarsest);

/// The picture that a graph takes, if its shape is fixed.
std::optional<Size> fixed_input(const Graph& graph);

/// With NMS, which the most usual YOLOs leave to their caller.
std::vector<Detection> without_overlaps(std::vector<Detection> candidates, float iou_threshold);

}  // namespace offramp
