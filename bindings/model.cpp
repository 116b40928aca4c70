#include "convert.h"
#include "offramp/activation_maps.h"
#include "offramp/calibrate.h"
#include "offramp/detection_ops.h"
#include "offramp/error.h"
#include "offramp/media.h"
#include "tensor_caster.h"

namespace offramp::python {
namespace {

using WithoutGil = py::call_guard<py::gil_scoped_release>;

EarlyExitModel load(const std::filesystem::path& name, const std::string& precision,
                    const std::string& device, const std::string& engine, int threads,
                    const py::object& progress, int proposals, const std::string& preprocessing,
                    const std::optional<Path>& class_names) {
  if (engine != "tuned" && engine != "reference")
    throw InputError("there is no engine '", engine, "'; expected tuned or reference");
  const LoadOptions options{parse_precision(precision),
                            engine == "tuned" ? Engine::tuned : Engine::reference,
                            threads,
                            interruptible(progress),
                            proposals,
                            preprocessing,
                            class_names.value_or(""),
                            parse_device(device)};
  const py::gil_scoped_release release;
  return EarlyExitModel::load(name, options);
}

Picture load_picture(const py::object& image, const std::string& format) {
  return is_path(image) ? read_picture(image.cast<Path>()) : to_picture(image, format);
}

at::Tensor preprocess(const EarlyExitModel& model, const py::object& image, int size,
                      const std::string& format) {
  const Picture picture = load_picture(image, format);
  const py::gil_scoped_release release;
  return model.preprocess(picture.view, size);
}

std::vector<Detection> detect(const EarlyExitModel& model, const at::Tensor& input,
                              std::vector<at::Tensor> features) {
  return model.detect(input, features);
}

at::Tensor classify(const EarlyExitModel& model, const at::Tensor& input, std::vector<at::Tensor> features) {
  return model.classify(input, features);
}

at::Tensor exit_logits(const EarlyExitModel& model, const py::object& image, const std::string& format) {
  const Picture picture = load_picture(image, format);
  const py::gil_scoped_release release;
  return model.exit_logits(picture.view);
}

using Floats = py::array_t<float, py::array::c_style | py::array::forcecast>;

std::vector<Box> to_boxes(const Floats& corners) {
  if (corners.size() > 0 && (corners.ndim() != 2 || corners.shape(1) != 4))
    throw InputError("expected boxes with the shape (N, 4)");
  std::vector<Box> boxes(corners.size() / 4);
  for (py::ssize_t row = 0; row < std::ssize(boxes); ++row)
    boxes[row] = {corners.at(row, 0), corners.at(row, 1), corners.at(row, 2), corners.at(row, 3)};
  return boxes;
}

py::array_t<uint8_t> pixels_of(const ActivationMap& map) {
  const FrameView& view = map.picture.view;
  return py::array_t<uint8_t>({view.size.height, view.size.width, 3}, view.planes[0].data);
}

std::vector<ActivationMap> maps_of(const py::object& model, const py::object& current,
                                   const py::object& reference, int size, const std::string& format) {
  const EarlyExitModel detector = to_model(model, 0);
  const Picture now = load_picture(current, format);
  const Picture before = load_picture(reference, format);
  const py::gil_scoped_release release;
  return activation_maps(detector, now.view, before.view, size);
}

std::map<std::string, double> calibrate_model(const py::object& model, const Paths& paths, const Path& folder,
                                              int samples, int size, int threads,
                                              const py::object& progress) {
  const CalibrateOptions options{samples, size, threads, interruptible(progress), warn};
  const EarlyExitModel loaded = to_model(model, threads);
  const py::gil_scoped_release release;
  std::map<std::string, double> by_name;
  for (const auto& [precision, agreement] : calibrate(loaded, to_list(paths), folder, options).agreement)
    by_name[to_string(precision)] = agreement;
  return by_name;
}

void bind_parts(py::module_& module) {
  module.def(
      "nms",
      [](const Floats& boxes, const Floats& scores, float iou_threshold) {
        const std::vector<int64_t> kept =
            nms(to_boxes(boxes), std::span(scores.data(), scores.size()), iou_threshold);
        return py::array_t<int64_t>(std::ssize(kept), kept.data());
      },
      "boxes"_a, "scores"_a, "iou_threshold"_a,
      "The indices of the boxes that no better box overlaps by more, best first.");
  module.def(
      "roi_align",
      [](const at::Tensor& maps, const Floats& boxes, int size, float scale, int samples, bool aligned) {
        return roi_align(maps, to_boxes(boxes), {size, scale, samples, aligned});
      },
      "maps"_a, "boxes"_a, "size"_a = 7, py::kw_only(), "scale"_a = 1.0, "samples"_a = 2, "aligned"_a = false,
      "From one [1, C, H, W] map to [boxes, C, size, size].");
  py::class_<ActivationMap>(module, "ActivationMap", "What one TEEM makes of a pair of frames.")
      .def_readonly("exit", &ActivationMap::exit)
      .def_readonly("changed", &ActivationMap::changed, "The probability that it gives to a scenery change.")
      .def_property_readonly("picture", &pixels_of, "The current frame in RGB, red where it sees change.");
  module.def("activation_maps", &maps_of, "model"_a, "current"_a, "reference"_a, py::kw_only(), "size"_a = 0,
             "format"_a = "rgb", "A class activation map for each of the model's TEEMs.");
}

}  // namespace

void bind_model(py::module_& module) {
  using Model = EarlyExitModel;
  py::class_<Model>(module, "EarlyExitModel",
                    "A list of stages with exits between them. Threads and streams may share it.")
      .def_static("load", &load, "name"_a, py::kw_only(), "precision"_a = "auto", "device"_a = "cpu",
                  "engine"_a = "tuned", "threads"_a = 0, "progress"_a = py::none(), "proposals"_a = 0,
                  "preprocessing"_a = "", "class_names"_a = py::none(),
                  "Loads a catalogue name, a model folder or a weight file.")
      .def_static("catalogue", &Model::catalogue)
      .def_property_readonly("name", [](const Model& model) { return decode_name(model.name()); })
      .def_property_readonly("labels", &Model::labels)
      .def_property_readonly("is_detector", &Model::is_detector)
      .def_property_readonly("precision", [](const Model& model) { return to_string(model.precision()); })
      .def_property_readonly("device", [](const Model& model) { return to_string(model.device()); })
      .def_property_readonly("precision_agreement", &Model::precision_agreement,
                             "The agreement of that precision with f32, if calibration measured it.")
      .def_property_readonly("stage_count", &Model::stage_count)
      .def_property_readonly("exit_names", &Model::exit_names)
      .def_property_readonly("teem_stages", &Model::teem_stages)
      .def("fingerprint", &Model::fingerprint, "stage"_a)
      .def("preprocess", &preprocess, "image"_a, "size"_a = 0, py::kw_only(), "format"_a = "rgb",
           "The [1, 3, H, W] input for a picture.")
      .def("run_stage", &Model::run_stage, "stage"_a, "input"_a, WithoutGil(),
           "Stage 0 takes the input, and each later stage the output of the one before.")
      .def("detect", &detect, "input"_a, "features"_a = py::list(), WithoutGil(),
           "Finishes a pass from the outputs of the stages run so far. Returns every candidate, in the "
           "input's pixels.")
      .def("classify", &classify, "input"_a, "features"_a = py::list(), WithoutGil(),
           "Finishes a pass from the outputs of the stages run so far. Returns the last layer's logits.")
      .def("exit_logits", &exit_logits, "image"_a, py::kw_only(), "format"_a = "rgb",
           "[exits + 1, classes] logits: each exit's, then the last layer's.")
      .def("teem", &Model::teem, "stage"_a, "current"_a, "reference"_a, WithoutGil(),
           "[N, 2] logits, unchanged and changed, from one stage's outputs for two frames.")
      .def("__repr__", [](const Model& model) {
        return py::str("EarlyExitModel({!r})").format(decode_name(model.name()));
      });
  module.def(
      "calibrate", &calibrate_model, "model"_a, "paths"_a, "folder"_a, py::kw_only(), "samples"_a = 0,
      "size"_a = kDefaultDetectorSize, "threads"_a = 0, "progress"_a = py::none(),
      "Prepares a model for int8 and writes a model folder. Returns each precision's agreement with f32.");
  bind_parts(module);
}

}  // namespace offramp::python
