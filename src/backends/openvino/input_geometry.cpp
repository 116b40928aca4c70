#include "backends/openvino/input_geometry.h"

#include <cmath>

#include "base/parallel.h"
#include "image/crop.h"

namespace offramp {
namespace {

using Fit = InputGeometry::Fit;

/// A longer frame is scaled down further, so that the input stays small.
constexpr double kLongestRatio = 4;

Size padded(Size size, int stride) {
  return {static_cast<int>(round_up(size.width, stride)), static_cast<int>(round_up(size.height, stride))};
}

}  // namespace

Placement InputGeometry::place(Size frame, int short_side) const {
  if (fixed) short_side = 0;
  if (fit == Fit::stretched || (fit == Fit::short_side && fixed)) {
    const Size input = short_side == 0 ? size : padded(scale_short_side(size, short_side), stride);
    return {input, input};
  }
  const double width = frame.width, height = frame.height;
  const auto [shorter, longer] = std::minmax(width, height);
  const double scale = short_side > 0           ? short_side / std::max(shorter, longer / kLongestRatio)
                       : fit == Fit::short_side ? std::min(size.height / shorter, size.width / longer)
                                                : std::min(size.width / width, size.height / height);
  // Ultralytics rounds to the nearest pixel, as transformers does the short side; the others round down.
  const auto side = [&](double length) {
    const bool nearest = fit == Fit::centred || (fit == Fit::short_side && length == std::min(width, height));
    return std::max(1, static_cast<int>(nearest ? std::nearbyint(length * scale) : length * scale + 1e-6));
  };
  const Size resized{side(width), side(height)};
  const Size input = fixed ? size : fit == Fit::short_side ? resized : padded(resized, stride);
  if (fit != Fit::centred) return {input, resized};
  return {input, resized, (input.width - resized.width) / 2, (input.height - resized.height) / 2};
}

Placement InputGeometry::place_crop(Size crop, Size frame, int short_side, bool shrinks) const {
  const Placement all = place(frame, short_side);
  if (crop == frame && !(fixed && shrinks)) return all;
  Size resized = at_scale_of(crop, frame, all.resized);
  // A region on the grid has grown to whole samples, by up to three of the frame's pixels. That must not cost
  // another row of cells.
  const Size rounding = at_scale_of({3, 3}, frame, all.resized);
  for (const auto side : {&Size::width, &Size::height}) {
    if (resized.*side > stride && resized.*side % stride <= std::min(rounding.*side, stride / 4))
      resized.*side -= resized.*side % stride;
  }
  // Models that stretch often have their usual size built in, even where the file calls it dynamic.
  return {(fixed && !shrinks) || fit == Fit::stretched ? all.input : padded(resized, stride), resized};
}

RegionGrid InputGeometry::grid(Size frame, int short_side) const {
  const Placement all = place(frame, short_side);
  return {all.to_picture(whole({stride, stride}), frame),
          (all.input.width / stride) * (all.input.height / stride), stride};
}

}  // namespace offramp
