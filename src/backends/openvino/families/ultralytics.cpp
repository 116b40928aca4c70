#include <yaml-cpp/yaml.h>

#include "backends/openvino/families/decoding.h"
#include "base/files.h"
#include "base/text.h"
#include "offramp/error.h"
#include "offramp/model.h"

namespace offramp {
namespace {

constexpr float kUsualScore = 0.25F, kOverlap = 0.5F;

/// What the exporter wrote: into the graph as Python's literals, which are also YAML, or into a file beside
/// it.
struct Metadata {
  std::string task = "detect";
  std::vector<std::string> names{};
  Size size = InputGeometry{}.size;
  int stride = InputGeometry{}.stride;
  bool selects_boxes = false;  ///< By an end-to-end head or built-in NMS.
  fs::path file{};
};

YAML::Node stored_fields(const Graph& graph, const GraphFiles& files, fs::path& file) {
  YAML::Node fields;
  if (graph.metadata.contains("names") && graph.metadata.contains("task")) {
    for (const char* key : {"task", "names", "imgsz", "stride", "args", "end2end"}) {
      if (graph.metadata.contains(key)) fields[key] = YAML::Load(graph.metadata.at(key));
    }
  } else if (file = files.is_onnx() ? "" : files.companion("metadata.yaml"); !file.empty()) {
    constexpr size_t kMostBytes = size_t{4} << 20;
    if (fs::file_size(file) > kMostBytes) throw ModelError(file.string(), " is larger than 4 MB");
    fields = YAML::Load(read_file(file));
  }
  return fields;
}

std::optional<Metadata> read_metadata(const Graph& graph, const GraphFiles& files) {
  Metadata metadata;
  try {
    const YAML::Node fields = stored_fields(graph, files, metadata.file);
    if (!metadata.file.empty() && !fields.IsMap()) throw ModelError(metadata.file.string(), " is damaged");
    if (!fields.IsMap() || !fields["names"]) return std::nullopt;
    const YAML::Node names = fields["names"];
    if (names.IsSequence()) {
      metadata.names = names.as<std::vector<std::string>>();
    } else {
      for (const auto& [id, name] : names.as<std::map<int, std::string>>()) metadata.names.push_back(name);
    }
    metadata.task = fields["task"].as<std::string>(metadata.task);
    metadata.stride = checked("its stride", fields["stride"].as<int>(metadata.stride), 1, 256);
    if (fields["imgsz"]) {
      const auto [height, width] = fields["imgsz"].as<std::array<int, 2>>();
      metadata.size = {checked("its width", width, 1, 4 * kMaxInputSize),
                       checked("its height", height, 1, 4 * kMaxInputSize)};
    }
    metadata.selects_boxes =
        fields["end2end"].as<bool>(false) || (fields["args"] && fields["args"]["nms"].as<bool>(false));
    return metadata;
  } catch (const YAML::Exception& error) {
    throw ModelError(metadata.file.empty() ? "its metadata" : metadata.file.string(),
                     " is damaged: ", error.msg);
  }
}

/// An OpenVINO file has the names too, with underscores for their spaces.
std::vector<std::string> names_in_graph(const Graph& graph) {
  if (!graph.metadata.contains("labels")) return {};
  std::vector<std::string> names = split(graph.metadata.at("labels"), ' ');
  for (std::string& name : names) std::ranges::replace(name, '_', ' ');
  return names;
}

/// [1, 4 + classes, cells], with perhaps more rows for masks or key points.
std::vector<Detection> decode_cells(const Output& output, int64_t classes, float min_score) {
  if (output.shape[1] < 4 + classes) throw ModelError("it scores fewer classes than its ", classes, " names");
  const int64_t cells = output.shape[2];
  const auto row = [&](int64_t index) { return output.values.data() + index * cells; };
  std::vector<float> best(cells);
  for (int64_t id = 0; id < classes; ++id)
    std::transform(best.begin(), best.end(), row(4 + id), best.begin(),
                   [](float a, float b) { return std::max(a, b); });
  std::vector<Detection> candidates;
  for (int64_t cell = 0; cell < cells; ++cell) {
    if (best[cell] < min_score || best[cell] == 0) continue;
    int id = 0;
    while (row(4 + id)[cell] != best[cell]) ++id;
    candidates.push_back(
        {from_centre(row(0)[cell], row(1)[cell], row(2)[cell], row(3)[cell]), best[cell], id});
  }
  return without_overlaps(std::move(candidates), kOverlap);
}

enum class Rows {
  corners,       ///< x1, y1, x2, y2 in pixels, score, class, and perhaps more.
  shares,        ///< RT-DETR's centre and sides, score, class.
  class_scores,  ///< The same box and each class's score, as RT-DETR's earlier exports have it.
};

std::vector<Detection> decode_rows(const Output& output, Rows rows, Size input, float min_score) {
  const int64_t width = output.shape[2];
  if (width < (rows == Rows::class_scores ? 5 : 6))
    throw ModelError("an output has the shape ", to_string(output.shape));
  std::vector<Detection> boxes;
  for (int64_t index = 0; index < output.shape[1]; ++index) {
    const float* const row = output.values.data() + index * width;
    const float* const score = rows == Rows::class_scores ? std::max_element(row + 4, row + width) : row + 4;
    if (*score < min_score || *score == 0) continue;  // NMS pads its output with zeros.
    boxes.push_back({rows == Rows::corners ? Box{row[0], row[1], row[2], row[3]} : from_shares(row, input),
                     *score,
                     rows == Rows::class_scores ? static_cast<int>(score - row - 4) : class_id_of(row[5])});
  }
  return boxes;
}

/// Without metadata, only the length of a row of cells tells it from any other model with one such output.
bool has_yolo_cells(const Graph& graph) {
  const Shape& shape = graph.outputs[0].shape;
  const std::optional<Size> input = fixed_input(graph);
  if (graph.outputs.size() != 1 || shape[1] <= 4) return false;
  if (!input) return shape[2] == kDynamic && graph.inputs[0].name == "images";
  return shape[2] == cell_count(*input, 8, 32) || shape[2] == cell_count(*input, 8, 64) ||
         shape[2] == cell_count(*input, 4, 32);
}

}  // namespace

std::optional<DetectorFormat> recognise_ultralytics(const Graph& graph, const GraphFiles& files) {
  const std::optional<Metadata> stored = read_metadata(graph, files);
  const Metadata metadata = stored.value_or(Metadata{.names = names_in_graph(graph)});
  if (metadata.task != "detect" && metadata.task != "segment" && metadata.task != "pose")
    throw ModelError("it is an Ultralytics model for the task ", metadata.task,
                     "; expected detect, segment or pose");
  if (graph.inputs.size() != 1 || !fits(graph.outputs[0].shape, {1, kDynamic, kDynamic})) return std::nullopt;
  const Shape& shape = graph.outputs[0].shape;
  const bool is_theirs =
      stored || (graph.metadata.contains("model_type") &&
                 graph.metadata.at("model_type").starts_with("YOLO") && !metadata.names.empty());
  if (!is_theirs && !has_yolo_cells(graph)) return std::nullopt;

  const int64_t classes = metadata.names.empty() ? shape[1] - 4 : std::ssize(metadata.names);
  DetectorFormat format{"Ultralytics YOLO",
                        {.size = metadata.size, .stride = metadata.stride},
                        {},
                        kUsualScore,
                        classes,
                        metadata.names,
                        {}};
  if (!metadata.file.empty()) format.companions = {metadata.file};
  std::optional<Rows> rows;
  if (graph.count("GridSample") > 0) {
    format.family = "Ultralytics RT-DETR";
    format.geometry.fit = InputGeometry::Fit::stretched;
    rows = graph.count("TopK") > 1 ? Rows::shares : Rows::class_scores;  // The first picks the queries.
  } else if (metadata.selects_boxes || graph.count("TopK") + graph.count("NonMaxSuppression") > 0) {
    rows = Rows::corners;  // Earlier exporters did not say so.
  } else if (!stored && !has_yolo_cells(graph)) {
    return std::nullopt;
  } else if (metadata.task == "detect" && !fits(shape, {1, 4 + classes, kDynamic})) {
    throw ModelError("its metadata names ", classes, " classes, but ", graph.summary());
  }
  format.is_local = format.geometry.fit != InputGeometry::Fit::stretched;
  format.decode = [rows, classes](const std::vector<Output>& outputs, Size input, float min_score) {
    const Output output = checked_output(outputs, 0, {1, kDynamic, kDynamic});
    return rows ? decode_rows(output, *rows, input, min_score) : decode_cells(output, classes, min_score);
  };
  return format;
}

}  // namespace offramp
