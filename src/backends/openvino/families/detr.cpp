// DETR and its descendants, as transformers, RF-DETR, and the authors of D-FINE and RT-DETR export them.
#include <cmath>
#include <numeric>

#include "backends/openvino/families/decoding.h"
#include "base/files.h"
#include "models/class_names.h"
#include "models/image_processor.h"
#include "offramp/model.h"

namespace offramp {
namespace {

using Fit = InputGeometry::Fit;

/// Each query has one class, and the last logit means "no object".
std::vector<Detection> decode_softmax(const Output& logits, const Output& boxes, Size input,
                                      float min_score) {
  std::vector<Detection> found;
  const int64_t width = logits.shape[2];
  for (int64_t query = 0; query < logits.shape[1]; ++query) {
    const std::span row = logits.values.subspan(query * width, width);
    const auto best = std::max_element(row.begin(), row.end() - 1);
    const float sum = std::accumulate(row.begin(), row.end(), 0.0F, [&](float so_far, float logit) {
      return so_far + std::exp(logit - *best);
    });
    if (1 / sum >= min_score)
      found.push_back(
          {from_shares(&boxes.values[4 * query], input), 1 / sum, static_cast<int>(best - row.begin())});
  }
  return found;
}

/// Each class is judged on its own, and as many pairs of a query and a class are kept as there are queries.
std::vector<Detection> decode_sigmoid(const Output& logits, const Output& boxes, Size input,
                                      float min_score) {
  std::vector<Detection> found;
  const float least_logit = std::log(min_score / (1 - min_score));
  for (int64_t at = 0; at < std::ssize(logits.values); ++at) {
    if (logits.values[at] < least_logit) continue;
    found.push_back({from_shares(&boxes.values[at / logits.shape[2] * 4], input),
                     1 / (1 + std::exp(-logits.values[at])), static_cast<int>(at % logits.shape[2])});
  }
  sort_best_first(found);
  found.resize(std::min<size_t>(found.size(), logits.shape[1]));
  return found;
}

Decode queries_decoder(int logits_index, int boxes_index, int64_t classes, bool softmax) {
  return [=](const std::vector<Output>& outputs, Size input, float min_score) {
    const Output logits = checked_output(outputs, logits_index, {1, kDynamic, classes + (softmax ? 1 : 0)});
    const Output boxes = checked_output(outputs, boxes_index, {1, logits.shape[1], 4});
    return (softmax ? decode_softmax : decode_sigmoid)(logits, boxes, input, min_score);
  };
}

bool takes_only(const Graph& graph, const std::string& second) {
  return graph.inputs.size() == 1 || (graph.inputs.size() == 2 && graph.inputs[1].name == second);
}

InputGeometry read_geometry(const Json& processor) {
  constexpr int kLongest = 4 * kMaxInputSize;
  const auto side = [](const Json& pixels) {
    return checked<int>("a side of its input", pixels, 1, kLongest);
  };
  const Json& size = processor.at("size");
  if (size.contains("height"))
    return {.fit = Fit::stretched, .size = {side(size.at("width")), side(size.at("height"))}};
  const Json longest =
      size.is_number() ? processor.value("max_size", Json()) : size.value("longest_edge", Json());
  const int shortest = side(size.is_number() ? size : size.at("shortest_edge"));
  return {.fit = Fit::short_side,
          .size = {longest.is_null() ? std::min(4 * shortest, kLongest) : side(longest), shortest}};
}

PixelEncoding read_encoding(const Json& processor, const std::string& origin) {
  constexpr int kBilinear = 2, kBicubic = 3;  // Pillow's numbers.
  const int filter = processor.value("resample", kBilinear);
  if ((filter != kBilinear && filter != kBicubic) || !processor.value("do_rescale", true) ||
      std::abs(processor.value("rescale_factor", 1.0 / 255) * 255 - 1) > 1e-4)
    throw ModelError(origin,
                     " asks for other preprocessing than a bilinear or bicubic resize to values from 0 to 1");
  const std::string type = processor.value("image_processor_type", "");
  return {read_normalisation(processor, !type.starts_with("RTDetr"), origin),
          filter == kBicubic           ? Interpolation::bicubic
          : type.starts_with("RfDetr") ? Interpolation::aliased_bilinear
                                       : Interpolation::bilinear};
}

}  // namespace

std::optional<DetectorFormat> recognise_transformers(const Graph& graph, const GraphFiles& files) {
  const int logits = graph.output("logits"), boxes = graph.output("pred_boxes");
  if (logits < 0 || boxes < 0 || graph.outputs[logits].shape.size() != 3 || !takes_only(graph, "pixel_mask"))
    return std::nullopt;
  const fs::path config_file = files.companion("config.json"),
                 processor_file = files.companion("preprocessor_config.json");
  if (config_file.empty() || processor_file.empty())
    throw ModelError(
        "it is an export of transformers, which needs its config.json and preprocessor_config.json beside "
        "it");

  DetectorFormat format{};
  format.companions = {config_file, processor_file};
  reading_fields_of(processor_file, [&] {
    const Json processor = read_json(processor_file);
    format.geometry = read_geometry(processor);
    format.encoding = read_encoding(processor, processor_file);
  });
  reading_fields_of(config_file, [&] {
    const Json config = read_json(config_file);
    const std::string type = config.at("model_type");
    const bool softmax = type == "detr" || type == "yolos" || type == "table-transformer";
    const int64_t width = graph.outputs[logits].shape[2];
    format.family = type + " from transformers";
    format.labels = read_labels(config);
    format.class_count = width == kDynamic ? std::ssize(format.labels) : width - (softmax ? 1 : 0);
    if (format.class_count < 1) throw ModelError(config_file.string(), " names no class");
    format.usual_min_score = softmax ? 0.7F : 0.5F;
    format.decode = queries_decoder(logits, boxes, format.class_count, softmax);
  });
  return format;
}

std::optional<DetectorFormat> recognise_rf_detr(const Graph& graph, const GraphFiles& /*files*/) {
  constexpr const char* kMetadata = "rfdetr_inference";
  const int logits = graph.output("labels"), boxes = graph.output("dets");
  // MMDeploy's exports have these names too, for boxes with scores and for classes.
  if (logits < 0 || boxes < 0 || graph.inputs.size() != 1 || !fixed_input(graph) ||
      graph.outputs[logits].shape.size() != 3 || graph.outputs[logits].shape[2] < 1 ||
      !fits(graph.outputs[boxes].shape, {1, kDynamic, 4}))
    return std::nullopt;
  const int64_t classes = graph.outputs[logits].shape[2];
  DetectorFormat format{"RF-DETR",
                        {.fit = Fit::stretched},
                        {.normalisation = {}},
                        0.5F,
                        classes,
                        {},
                        queries_decoder(logits, boxes, classes, false)};
  if (!graph.metadata.contains(kMetadata)) return format;
  reading_fields_of("its metadata", [&] {
    const Json stored = parse_json(graph.metadata.at(kMetadata), "its metadata");
    format.encoding = {
        checked_normalisation({stored.at("means"), stored.at("stds")}, "its metadata"),
        stored.value("resize_antialias", false) ? Interpolation::bilinear : Interpolation::aliased_bilinear};
    for (int64_t id = 0; id < classes; ++id)
      format.labels.push_back(stored.at("class_id_to_name").value(std::to_string(id), std::to_string(id)));
  });
  return format;
}

std::optional<DetectorFormat> recognise_d_fine(const Graph& graph, const GraphFiles& /*files*/) {
  const int labels = graph.output("labels"), boxes = graph.output("boxes"), scores = graph.output("scores");
  if (labels < 0 || boxes < 0 || scores < 0 || graph.inputs.size() != 2 ||
      !takes_only(graph, "orig_target_sizes"))
    return std::nullopt;
  const auto read = [=](const std::vector<Output>& outputs, Size /*input*/, float min_score) {
    const Output chances = checked_output(outputs, scores, {1, kDynamic});
    const std::span ids = checked_output(outputs, labels, chances.shape).values;
    const std::span corners = checked_output(outputs, boxes, {1, chances.shape[1], 4}).values;
    std::vector<Detection> found;
    for (size_t index = 0; index < ids.size(); ++index) {
      const float* const box = &corners[4 * index];
      if (chances.values[index] >= min_score)
        found.push_back({{box[0], box[1], box[2], box[3]}, chances.values[index], class_id_of(ids[index])});
    }
    return found;
  };
  return DetectorFormat{"D-FINE or RT-DETR",
                        {.fit = Fit::stretched},
                        {.interpolation = Interpolation::bilinear},
                        0.5F,
                        graph.ranked_classes,
                        {},
                        read};
}

}  // namespace offramp
