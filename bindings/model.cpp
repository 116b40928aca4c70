#include "convert.h"
#include "offramp/activation_maps.h"
#include "offramp/calibrate.h"
#include "offramp/detection_ops.h"
#include "offramp/error.h"
#include "offramp/media.h"
#include "tensors/tensors.h"

namespace offramp::python {
namespace {

template <class Kind>
Kind open_as(const std::filesystem::path& name, const std::string& precision, const std::string& device,
             const std::string& engine, int threads, const py::object& progress, int proposals,
             const std::string& preprocessing, const std::optional<Path>& class_names) {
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
  const Model model = open_model(name, options);
  if constexpr (std::is_same_v<Kind, AnyModel>) {
    return most_specific(model);
  } else {
    return model;
  }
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
      [](const FloatArray& boxes, const FloatArray& scores, float iou_threshold) {
        const std::vector<int64_t> kept =
            nms(to_boxes(boxes), std::span(scores.data(), scores.size()), iou_threshold);
        return py::array_t<int64_t>(std::ssize(kept), kept.data());
      },
      "boxes"_a, "scores"_a, "iou_threshold"_a,
      "The indices of the boxes that no better box overlaps by more, best first.");
  py::class_<ActivationMap>(module, "ActivationMap", "What one TEEM makes of a pair of frames.")
      .def_readonly("exit", &ActivationMap::exit)
      .def_readonly("changed", &ActivationMap::changed, "The probability that it gives to a scenery change.")
      .def_property_readonly("picture", &pixels_of, "The current frame in RGB, red where it sees change.");
  module.def("activation_maps", &maps_of, "model"_a, "current"_a, "reference"_a, py::kw_only(), "size"_a = 0,
             "format"_a = "rgb", "A class activation map for each of the model's TEEMs.");
}

}  // namespace

void bind_model(py::module_& module) {
  py::class_<Model>(module, "Model", "A detector or a classifier. Threads and streams may share it.")
      .def_property_readonly("name", [](const Model& model) { return decode_name(model.name()); })
      .def_property_readonly(
          "family", [](const Model& model) { return model.info().family; },
          "What it was recognised as, and what runs it.")
      .def_property_readonly("labels", &Model::labels)
      .def_property_readonly("is_detector", &Model::is_detector)
      .def_property_readonly("usual_min_score",
                             [](const Model& model) { return model.info().usual_min_score; })
      .def_property_readonly("precision", [](const Model& model) { return to_string(model.precision()); })
      .def_property_readonly("device", [](const Model& model) { return to_string(model.device()); })
      .def_property_readonly("precision_agreement", &Model::precision_agreement,
                             "The agreement of that precision with f32, if calibration measured it.")
      .def_property_readonly("exit_names", &Model::exit_names)
      .def_property_readonly(
          "files", [](const Model& model) { return model.info().files; },
          "Those of an ONNX or OpenVINO model.")
      .def("__repr__", [](const py::object& model) {
        return py::str("{}({!r})").format(py::type::of(model).attr("__name__"), model.attr("name"));
      });

  EarlyExitClass built_in(module, "EarlyExitModel",
                          "A built-in network: a list of stages with exits between them.");
  built_in.def_static("catalogue", &EarlyExitModel::catalogue);
  const auto with_load_options = [](const auto& define) {
    define("name"_a, py::kw_only(), "precision"_a = "auto", "device"_a = "cpu", "engine"_a = "tuned",
           "threads"_a = 0, "progress"_a = py::none(), "proposals"_a = 0, "preprocessing"_a = "",
           "class_names"_a = py::none());
  };
  with_load_options([&](const auto&... arguments) {
    module.def("open_model", &open_as<AnyModel>, arguments...,
               "Opens an ONNX, OpenVINO or weight file, a model folder, a catalogue name, or OWNER/NAME on "
               "the hub.");
    built_in.def_static("load", &open_as<EarlyExitModel>, arguments...,
                        "Loads a catalogue name, a model folder or a weight file.");
  });
  bind_tensors(module, built_in);

  module.def(
      "calibrate", &calibrate_model, "model"_a, "paths"_a, "folder"_a, py::kw_only(), "samples"_a = 0,
      "size"_a = kDefaultDetectorSize, "threads"_a = 0, "progress"_a = py::none(),
      "Prepares a model for int8 and writes a model folder. Returns each precision's agreement with f32.");
  bind_parts(module);
}

}  // namespace offramp::python
