#include "backends/openvino/read_graph.h"

#include <openvino/core/model.hpp>
#include <openvino/frontend/manager.hpp>

#include "backends/openvino/runtime.h"
#include "base/files.h"
#include "base/hash.h"

namespace offramp {
namespace {

std::string identity_of(const GraphFiles& files) {
  Hash hash;
  for (const fs::path& path : files.contents()) {
    const MappedFile file(path);
    check_not_lfs_pointer(path, file.text());
    hash.add(file.text());
  }
  return hash.hex();
}

std::shared_ptr<ov::Model> read_model(const GraphFiles& files) {
  const std::string name = files.graph.string();
  if (!files.is_onnx()) {
    if (files.contents().size() < 2)
      throw ModelError(name, " has no weights: ", fs::path(name).replace_extension(".bin").string(),
                       " is missing");
    return calling_openvino(name + " or its .bin file is damaged, cut off or not an OpenVINO model",
                            [&] { return openvino_core().read_model(files.graph); });
  }
  // The core would load every other framework's reader too, to ask it about a damaged file.
  static auto& readers = *new ov::frontend::FrontEndManager;
  const auto reader =
      calling_openvino("OpenVINO cannot read ONNX", [] { return readers.load_by_framework("onnx"); });
  ov::frontend::InputModel::Ptr stored;
  try {
    stored = reader->load(name);
  } catch (const std::exception&) {
    throw ModelError(name, " is damaged, cut off or not an ONNX model");
  }
  return calling_openvino(name + " is damaged, or OpenVINO does not support it",
                          [&] { return reader->convert(stored); });
}

void use_batches_of_one(ov::Model& model) {
  std::map<size_t, ov::PartialShape> shapes;
  for (size_t index = 0; index < model.inputs().size(); ++index) {
    ov::PartialShape shape = model.input(index).get_partial_shape();
    if (shape.rank().is_dynamic() || shape.size() == 0 || shape[0].is_static()) continue;
    shape[0] = 1;
    shapes[index] = shape;
  }
  if (!shapes.empty()) model.reshape(shapes);
}

Shape shape_of(const ov::PartialShape& partial) {
  Shape shape;
  if (partial.rank().is_dynamic()) return shape;
  for (const ov::Dimension& axis : partial) shape.push_back(axis.is_static() ? axis.get_length() : kDynamic);
  return shape;
}

std::vector<Graph::Port> ports_of(const ov::OutputVector& ports) {
  std::vector<Graph::Port> described;
  described.reserve(ports.size());
  for (const ov::Output<ov::Node>& port : ports) {
    described.push_back({port.get_names().empty() ? "" : port.get_any_name(),
                         shape_of(port.get_partial_shape()), port.get_element_type().is_real()});
  }
  return described;
}

/// The scores are flattened from [1, queries, classes].
int64_t ranked_classes(const ov::Node& top_k) {
  ov::Output<ov::Node> scores = top_k.input_value(0);
  while (scores.get_node()->get_type_name() == std::string_view("Reshape"))
    scores = scores.get_node()->input_value(0);
  const Shape shape = shape_of(scores.get_partial_shape());
  return shape.size() == 3 ? std::max<int64_t>(shape[2], 0) : 0;
}

Graph describe(ov::Model& model) {
  Graph graph{ports_of(model.inputs()), ports_of(model.outputs())};
  for (const char* section : {"model_info", "framework"}) {
    if (!model.has_rt_info(section)) continue;
    for (const auto& [key, value] : model.get_rt_info<ov::AnyMap>(section)) {
      if (value.is<std::string>()) graph.metadata[key] = value.as<std::string>();
    }
  }
  for (const std::shared_ptr<ov::Node>& node : model.get_ordered_ops()) {
    const std::string type = node->get_type_name();
    if (++graph.operations[type] == 1 && type == "Convolution") {
      const Shape filters = shape_of(node->get_input_partial_shape(1));
      graph.stem_channels = filters.size() > 1 ? filters[1] : 0;
    }
    if (type == "TopK") graph.ranked_classes = ranked_classes(*node);
  }
  return graph;
}

}  // namespace

LoadedGraph read_graph(const GraphFiles& files) {
  LoadedGraph loaded{.files = files, .graph = {}, .model = {}, .identity = identity_of(files)};
  loaded.model = read_model(files);
  loaded.graph = calling_openvino(files.graph.string() + " is damaged", [&] {
    use_batches_of_one(*loaded.model);
    return describe(*loaded.model);
  });
  return loaded;
}

}  // namespace offramp
