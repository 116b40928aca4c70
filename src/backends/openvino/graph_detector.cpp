#include <cmath>

#include "backends/openvino/families/decoding.h"
#include "backends/openvino/runtime.h"
#include "base/files.h"
#include "base/hash.h"
#include "gate/stored_tiny_teem.h"
#include "image/crop.h"
#include "models/backends.h"
#include "models/class_names.h"

namespace offramp {
namespace {

constexpr Recogniser* kFamilies[] = {recognise_transformers, recognise_rf_detr, recognise_d_fine,
                                     recognise_yolox, recognise_ultralytics};

class GraphDetector : public DetectorModel {
 public:
  GraphDetector(ModelInfo info, DetectorFormat format, LoadedGraph loaded)
      : DetectorModel(std::move(info)),
        format_(std::move(format)),
        inputs_(loaded.graph.inputs),
        compiled_(this->info().name, std::move(loaded),
                  this->info().precision == Precision::bf16 ? Precision::bf16 : Precision::f32) {}

  void prepare(const DetectorSettings& settings) const override { check_size(settings.size); }

  std::vector<Detection> detect(const FrameView& frame, std::span<const Box> regions,
                                const DetectorSettings& settings) const override {
    check_size(settings.size);
    return detect_in_crops(frame, regions, [&](const FrameView& crop) {
      const InputGeometry& geometry = format_.geometry;
      return regions.empty()
                 ? run(crop, geometry.place(frame.size, settings.size), true, settings)
                 : run(crop, geometry.place_crop(crop.size, frame.size, settings.size, takes_crops()), false,
                       settings);
    });
  }

  std::optional<RegionGrid> region_grid(Size frame, const DetectorSettings& settings) const override {
    // Decoding a frame that is reduced so far costs more than regions save, and they take some 100 MB.
    constexpr float kMostReduction = 2.5F;
    if (!format_.is_local) return std::nullopt;
    RegionGrid grid = format_.geometry.grid(frame, settings.size);
    if (grid.cell.width() > kMostReduction * static_cast<float>(grid.stride) || !takes_crops())
      grid.cells = 0;
    return grid;
  }

 private:
  bool takes_crops() const {
    return format_.is_local && (!format_.geometry.fixed || compiled_.takes_other_sizes());
  }

  void check_size(int size) const {
    if (size != 0) check_input_size(size);
    if (size == 0 || !format_.geometry.fixed || size == info().usual_size) return;
    throw InputError(info().name, " takes only ", format_.geometry.size.width, "x",
                     format_.geometry.size.height, " pixels, and so cannot run at a size of ", size,
                     "; leave the size out, or export it with dynamic shapes");
  }

  /// A second input is the picture's size, or a mask of its valid pixels.
  std::vector<Shape> input_shapes(Size size) const {
    std::vector<Shape> shapes{{1, 3, size.height, size.width}};
    if (inputs_.size() == 1) return shapes;
    const Shape& second = inputs_[1].shape;
    shapes.push_back(second.size() != 3                               ? Shape{1, 2}
                     : second[1] == kDynamic || second[2] == kDynamic ? Shape{1, size.height, size.width}
                                                                      : second);
    return shapes;
  }

  std::vector<Detection> run(const FrameView& picture, const Placement& placement, bool is_whole,
                             const DetectorSettings& settings) const {
    const std::vector<Shape> shapes = input_shapes(placement.input);
    const auto fill = [&](size_t input, std::span<float> values) {
      if (input == 0) return letterbox(picture, placement, format_.encoding, values.data());
      std::ranges::fill(values, 1);
      if (shapes[input].size() == 2)
        std::ranges::copy(std::array{placement.input.width, placement.input.height}, values.begin());
    };
    std::vector<Detection> boxes;
    compiled_.run(settings.threads, shapes, is_whole, fill, [&](const std::vector<Output>& outputs) {
      try {
        boxes = format_.decode(outputs, placement.input, settings.min_score);
        for (Detection& found : boxes) complete(found, placement, picture.size);
      } catch (const ModelError& error) {
        throw ModelError(info().name, " was taken for ", format_.family, ", but ", error.what());
      }
    });
    return boxes;
  }

  void complete(Detection& found, const Placement& placement, Size picture) const {
    constexpr float kRounding = 1.05F;  // A quantised sigmoid may pass 1.
    const std::vector<std::string>& labels = info().labels;
    if (found.score > kRounding) throw ModelError("it gave a score of ", found.score);
    if (!labels.empty() && found.class_id >= std::ssize(labels))
      throw ModelError("it gave the class ", found.class_id, ", and has ", labels.size(), " names");
    found.score = std::min(found.score, 1.0F);
    found.box = placement.to_picture(found.box, picture);
    if (std::isnan(found.box.area())) found.box = {};
    if (!labels.empty()) found.label = labels[found.class_id];
  }

  DetectorFormat format_;
  std::vector<Graph::Port> inputs_;
  CompiledGraph compiled_;
};

bool takes_pictures(const Graph& graph) {
  if (graph.inputs.empty() || graph.outputs.empty() || !graph.inputs[0].is_float) return false;
  const Shape& shape = graph.inputs[0].shape;
  const auto is_side = [](int64_t length) { return length > 0 && length <= 4 * kMaxInputSize; };
  return fits(shape, {kDynamic, 3, kDynamic, kDynamic}) &&
         ((is_side(shape[2]) && is_side(shape[3])) || (shape[2] == kDynamic && shape[3] == kDynamic));
}

DetectorFormat recognise(const Graph& graph, const GraphFiles& files) try {
  if (takes_pictures(graph)) {
    if (const int64_t batch = graph.inputs[0].shape[0]; batch != 1)
      throw ModelError("it takes only batches of ", batch, "; export it with a batch of 1");
    for (Recogniser* const family : kFamilies) {
      std::optional<DetectorFormat> format = family(graph, files);
      if (!format) continue;
      format->geometry.fixed = fixed_input(graph).has_value();
      format->geometry.size = fixed_input(graph).value_or(format->geometry.size);
      return *format;
    }
  }
  throw ModelError(graph.summary(),
                   ", which is none of the detectors that Offramp knows: Ultralytics' YOLO and RT-DETR, "
                   "YOLOX, D-FINE, RT-DETR, RF-DETR, and transformers' DETRs");
} catch (const Error& error) {
  throw ModelError("cannot use ", files.graph.string(), ": ", error.what());
}

Precision precision_of(const std::string& name, const Graph& graph, const LoadOptions& options) {
  if (options.device != Device::cpu)
    throw ModelError(name, " runs on OpenVINO, and so only on the device cpu");
  if (options.engine != Engine::tuned || options.proposals != 0 || !options.preprocessing.empty())
    throw ModelError(
        name, " is not a built-in network, and so has no choice of engine, proposals or preprocessing");
  const Precision own = graph.count("FakeQuantize") > 0 ? Precision::int8 : Precision::f32;
  if (options.precision == Precision::automatic || options.precision == own) return own;
  if (options.precision == Precision::bf16 && own == Precision::f32) return Precision::bf16;
  throw ModelError(name, " is stored in ", to_string(own), ", and cannot run in ",
                   to_string(options.precision), "; use the precision auto",
                   options.precision == Precision::int8 ? ", or export it in int8" : "");
}

/// The user's names come first, and COCO's last.
std::vector<std::string> labels_of(const DetectorFormat& format, const GraphFiles& files,
                                   const LoadOptions& options) {
  fs::path file = options.class_names;
  // A folder may hold many models, of which a list of names is meant for the one that lacks them.
  if (file.empty() && (!files.folder.empty() || format.labels.empty()))
    file = files.companion(kClassNamesFile);
  std::vector<std::string> names = !file.empty()            ? read_class_names(file)
                                   : !format.labels.empty() ? format.labels
                                                            : coco_labels(format.class_count);
  if (format.class_count == 0) return names;
  return complete_labels(names, format.class_count,
                         file.empty() ? "the configuration of " + files.graph.string() : file.string());
}

Model open_graph(const std::string& name, const GraphFiles& files, const LoadOptions& options) {
  LoadedGraph loaded = read_graph(files);
  DetectorFormat format = recognise(loaded.graph, files);
  const InputGeometry& geometry = format.geometry;
  ModelInfo info{.name = name,
                 .family = format.family + ", on OpenVINO",
                 .labels = labels_of(format, files, options),
                 .precision = precision_of(name, loaded.graph, options),
                 .usual_size = geometry.fixed ? std::min(geometry.size.width, geometry.size.height) : 0,
                 .usual_min_score = format.usual_min_score,
                 .gains_from_parallel_frames = true,
                 .files = files.contents()};
  Hash identity;
  identity.add(loaded.identity).add(to_string(info.precision));
  for (const fs::path& companion : format.companions) {
    identity.add(read_file(companion));
    info.files.push_back(companion);
  }
  info.identity = identity.hex();
  if (!files.folder.empty() && fs::exists(files.folder / kTinyTeemFile))
    info.trained_gate = read_tiny_teem(files.folder);
  return Model(std::make_shared<GraphDetector>(std::move(info), std::move(format), std::move(loaded)));
}

}  // namespace
}  // namespace offramp

extern "C" const offramp::GraphBackend offramp_graph_backend{offramp::open_graph, offramp::runtime_version};
