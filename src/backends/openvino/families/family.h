#pragma once

#include <optional>

#include "backends/openvino/compiled_graph.h"
#include "backends/openvino/input_geometry.h"

// The kinds of exported detector. Each has a function that recognises it, and says how to run it.
namespace offramp {

/// Boxes in the pixels of the input, without labels. Throws `ModelError` for outputs of another shape.
using Decode =
    std::function<std::vector<Detection>(const std::vector<Output>& outputs, Size input, float min_score)>;

struct DetectorFormat {
  std::string family;
  InputGeometry geometry;  ///< A graph's fixed shape overrides its size.
  PixelEncoding encoding;
  float usual_min_score;
  int64_t class_count;              ///< 0 if only a run would tell.
  std::vector<std::string> labels;  ///< Empty if the file names none.
  Decode decode;
  std::vector<std::filesystem::path> companions{};  ///< The other files that it was read from.
  /// It judges each place by its surroundings alone, so a crop gets the boxes that the whole frame would.
  bool is_local = false;
};

/// `graph` takes one picture first. Nothing for another family's; throws `ModelError` for one of its own that
/// cannot be run.
using Recogniser = std::optional<DetectorFormat>(const Graph& graph, const GraphFiles& files);

Recogniser recognise_ultralytics, recognise_yolox, recognise_transformers, recognise_rf_detr,
    recognise_d_fine;

}  // namespace offramp
