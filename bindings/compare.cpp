#include "offramp/compare.h"

#include "python_detector.h"

namespace offramp::python {
namespace {

Comparison run_comparison(const py::object& model, const Paths& videos, const std::optional<Names>& methods,
                          int64_t frames, const std::optional<Path>& answers, bool rerun,
                          std::optional<int> size, const MinScore& min_score,
                          const std::optional<Names>& classes, const py::object& mask,
                          std::optional<double> agreement, int threads, const py::object& progress) {
  const auto detector = model.is_none() ? std::nullopt : std::optional(to_detector(model, threads));
  DetectOptions detect = detector ? detector->options : DetectOptions{};
  detect.size = size.value_or(detect.size);
  set_min_scores(min_score, detect);
  if (classes) detect.classes = to_list(classes);
  if (threads != 0) detect.threads = threads;
  if (!mask.is_none()) detect.mask = to_mask(mask);
  detect.agreement = agreement.value_or(detect.agreement);
  const CompareOptions options{detect, to_list(methods),        frames, answers.value_or(Path()),
                               rerun,  interruptible(progress), warn};
  const Lending nothing({});
  const py::gil_scoped_release release;
  return detector ? compare(detector->model, to_list(videos), options) : compare(to_list(videos), options);
}

}  // namespace

void bind_compare(py::module_& module) {
  py::class_<Trial>(module, "Trial", "One way of skipping frames, at one setting, over all the videos.")
      .def_readonly("method", &Trial::method)
      .def_readonly("setting", &Trial::setting)
      .def_readonly("agreement", &Trial::agreement)
      .def_readonly("worst_agreement", &Trial::worst_agreement)
      .def_readonly("detector_runs", &Trial::detector_runs)
      .def_readonly("detector_work", &Trial::detector_work)
      .def_readonly("seconds", &Trial::seconds)
      .def_readonly("speed_up", &Trial::speed_up)
      .def_readonly("rerun_seconds", &Trial::rerun_seconds);
  py::class_<Comparison>(module, "Comparison", "It prints as a table, and a notebook shows it as a plot.")
      .def_readonly("frames", &Comparison::frames)
      .def_readonly("every_frame_seconds", &Comparison::every_frame_seconds)
      .def_readonly("timed", &Comparison::timed,
                    "Otherwise there was no model to time, and detector runs are compared.")
      .def_readonly("trials", &Comparison::trials)
      .def_readonly("lead", &Comparison::lead,
                    "How many times as fast as the best baseline the automatic gate is, at equal agreement.")
      .def("save", &Comparison::save, "path"_a, "As .svg, .csv or .jsonl.")
      .def("__repr__", &Comparison::table)
      .def("_repr_svg_", &Comparison::svg);

  module.def(
      "compare", &run_comparison, "model"_a, "videos"_a, py::kw_only(), "methods"_a = py::none(),
      "frames"_a = 0, "answers"_a = py::none(), "rerun"_a = false, "size"_a = py::none(),
      "min_score"_a = py::none(), "classes"_a = py::none(), "mask"_a = py::none(), "agreement"_a = py::none(),
      "threads"_a = 0, "progress"_a = py::none(),
      "Scores Offramp's gates and the usual ways of skipping frames against the model run on every frame.\n"
      "`model` may also be a VideoDetector or a Gate, whose options then hold, or None with `answers`.");
}

}  // namespace offramp::python
