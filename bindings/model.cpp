#include "convert.h"
#include "offramp/error.h"
#include "tensor_caster.h"

namespace offramp::python {
namespace {

using WithoutGil = py::call_guard<py::gil_scoped_release>;

EarlyExitModel load(const std::filesystem::path& name, const std::string& precision,
                    const std::string& device, const std::string& engine, int threads,
                    const py::object& progress) {
  check_device(device);
  if (engine != "tuned" && engine != "reference")
    throw InputError("there is no engine '", engine, "'; expected tuned or reference");
  const LoadOptions options{parse_precision(precision), engine == "tuned" ? Engine::tuned : Engine::reference,
                            threads, interruptible(progress)};
  const py::gil_scoped_release release;
  return EarlyExitModel::load(name, options);
}

at::Tensor preprocess(const EarlyExitModel& model, const py::object& image, int size,
                      const std::string& format) {
  const Picture picture = to_picture(image, format);
  const py::gil_scoped_release release;
  return model.preprocess(picture.view, size);
}

std::vector<Detection> detect(const EarlyExitModel& model, const at::Tensor& input,
                              std::vector<at::Tensor> features) {
  return model.detect(input, features);
}

}  // namespace

void bind_model(py::module_& module) {
  using Model = EarlyExitModel;
  py::class_<Model>(module, "EarlyExitModel",
                    "A list of stages with exits between them. Threads and streams may share it.")
      .def_static("load", &load, "name"_a, py::kw_only(), "precision"_a = "auto", "device"_a = "cpu",
                  "engine"_a = "tuned", "threads"_a = 0, "progress"_a = py::none(),
                  "Loads a catalogue name, a model folder or a weight file.")
      .def_static("catalogue", &Model::catalogue)
      .def_property_readonly("name", [](const Model& model) { return decode_name(model.name()); })
      .def_property_readonly("labels", &Model::labels)
      .def_property_readonly("stage_count", &Model::stage_count)
      .def_property_readonly("exit_names", &Model::exit_names)
      .def_property_readonly("teem_stages", &Model::teem_stages)
      .def("fingerprint", &Model::fingerprint, "stage"_a)
      .def("preprocess", &preprocess, "image"_a, "size"_a, py::kw_only(), "format"_a = "rgb",
           "The [1, 3, H, W] input for a picture.")
      .def("run_stage", &Model::run_stage, "stage"_a, "input"_a, WithoutGil(),
           "Stage 0 takes the input, and each later stage the output of the one before.")
      .def("detect", &detect, "input"_a, "features"_a = py::list(), WithoutGil(),
           "Finishes a pass from the outputs of the stages run so far. Returns every candidate, in the "
           "input's pixels.")
      .def("teem", &Model::teem, "stage"_a, "current"_a, "reference"_a, WithoutGil(),
           "[N, 2] logits, unchanged and changed, from one stage's outputs for two frames.")
      .def("__repr__", [](const Model& model) {
        return py::str("EarlyExitModel({!r})").format(decode_name(model.name()));
      });
}

}  // namespace offramp::python
