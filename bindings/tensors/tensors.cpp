#include "tensors.h"

#include "offramp/detection_ops.h"
#include "tensor_caster.h"

namespace offramp::python {
namespace {

using WithoutGil = py::call_guard<py::gil_scoped_release>;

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

}  // namespace

void bind_tensors(py::module_& module, EarlyExitClass& built_in) {
  built_in.def_property_readonly("stage_count", &EarlyExitModel::stage_count)
      .def_property_readonly("teem_stages", &EarlyExitModel::teem_stages)
      .def("fingerprint", &EarlyExitModel::fingerprint, "stage"_a)
      .def("preprocess", &preprocess, "image"_a, "size"_a = 0, py::kw_only(), "format"_a = "rgb",
           "The [1, 3, H, W] input for a picture.")
      .def("run_stage", &EarlyExitModel::run_stage, "stage"_a, "input"_a, WithoutGil(),
           "Stage 0 takes the input, and each later stage the output of the one before.")
      .def("detect", &detect, "input"_a, "features"_a = py::list(), WithoutGil(),
           "Finishes a pass from the outputs of the stages run so far. Returns every candidate, in the "
           "input's pixels.")
      .def("classify", &classify, "input"_a, "features"_a = py::list(), WithoutGil(),
           "Finishes a pass from the outputs of the stages run so far. Returns the last layer's logits.")
      .def("exit_logits", &exit_logits, "image"_a, py::kw_only(), "format"_a = "rgb",
           "[exits + 1, classes] logits: each exit's, then the last layer's.")
      .def("teem", &EarlyExitModel::teem, "stage"_a, "current"_a, "reference"_a, WithoutGil(),
           "[N, 2] logits, unchanged and changed, from one stage's outputs for two frames.");

  module.def(
      "roi_align",
      [](const at::Tensor& maps, const FloatArray& boxes, int size, float scale, int samples, bool aligned) {
        return roi_align(maps, to_boxes(boxes), {size, scale, samples, aligned});
      },
      "maps"_a, "boxes"_a, "size"_a = 7, py::kw_only(), "scale"_a = 1.0, "samples"_a = 2, "aligned"_a = false,
      "From one [1, C, H, W] map to [boxes, C, size, size].");
}

}  // namespace offramp::python
