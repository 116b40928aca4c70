#include "offramp/compare.h"

#include "convert.h"

namespace offramp::python {
namespace {

Comparison run_comparison(const py::object& model, const Paths& videos, const std::optional<Names>& methods,
                          int64_t frames, const std::optional<Path>& answers, bool rerun, int size,
                          float min_score, const std::optional<Names>& classes, const py::object& mask,
                          double agreement, int threads, const py::object& progress) {
  const DetectOptions detect{.size = size,
                             .min_score = min_score,
                             .classes = to_list(classes),
                             .threads = threads,
                             .mask = to_mask(mask),
                             .agreement = agreement};
  const CompareOptions options{detect, to_list(methods),        frames, answers.value_or(Path()),
                               rerun,  interruptible(progress), warn};
  const EarlyExitModel detector = to_model(model, threads);
  const py::gil_scoped_release release;
  return compare(detector, to_list(videos), options);
}

}  // namespace

void bind_compare(py::module_& module) {
  py::class_<Trial>(module, "Trial", "One way of skipping frames, at one setting, over all the videos.")
      .def_readonly("method", &Trial::method)
      .def_readonly("setting", &Trial::setting)
      .def_readonly("agreement", &Trial::agreement)
      .def_readonly("worst_agreement", &Trial::worst_agreement)
      .def_readonly("detector_runs", &Trial::detector_runs)
      .def_readonly("seconds", &Trial::seconds)
      .def_readonly("rerun_seconds", &Trial::rerun_seconds);
  py::class_<Comparison>(module, "Comparison", "It prints as a table, and a notebook shows it as a plot.")
      .def_readonly("frames", &Comparison::frames)
      .def_readonly("every_frame_seconds", &Comparison::every_frame_seconds)
      .def_readonly("trials", &Comparison::trials)
      .def_readonly("lead", &Comparison::lead,
                    "How many times as fast as the best rival the automatic gate is, at equal agreement.")
      .def("save", &Comparison::save, "path"_a, "As .svg, .csv or .jsonl.")
      .def("__repr__", &Comparison::table)
      .def("_repr_svg_", &Comparison::svg);
  const DetectOptions defaults;
  module.def(
      "compare", &run_comparison, "model"_a, "videos"_a, py::kw_only(), "methods"_a = py::none(),
      "frames"_a = 0, "answers"_a = py::none(), "rerun"_a = false, "size"_a = defaults.size,
      "min_score"_a = defaults.min_score, "classes"_a = py::none(), "mask"_a = py::none(),
      "agreement"_a = defaults.agreement, "threads"_a = 0, "progress"_a = py::none(),
      "Scores Offramp's gates and the usual ways of skipping frames against the model run on every frame.");
}

}  // namespace offramp::python
