#include "convert.h"
#include "offramp/error.h"
#include "offramp/scenery_change.h"
#include "offramp/temporal_exit_controller.h"

namespace offramp::python {
namespace {

using Controller = TemporalExitController;

ChangeLogits to_logits(const py::handle& logits) {
  const auto values = py::array_t<double, py::array::c_style | py::array::forcecast>::ensure(
      py::hasattr(logits, "detach") ? logits.attr("tolist")() : logits);
  if (!values || values.size() != 2) throw InputError("expected two logits: unchanged, changed");
  return {values.data()[0], values.data()[1]};
}

std::optional<int> step(Controller& controller, double time, const py::typing::Iterable<py::object>& exits) {
  const py::iterator pending = py::iter(exits);
  return controller.step(time, [&](int /*exit*/) -> std::optional<ChangeLogits> {
    const auto logits = py::reinterpret_steal<py::object>(PyIter_Next(pending.ptr()));
    if (PyErr_Occurred() != nullptr) throw py::error_already_set();
    return logits ? std::optional(to_logits(logits)) : std::nullopt;
  });
}

std::string decide(const Controller& controller, const py::object& logits) {
  constexpr std::array kNames{"reuse", "detect", "go_on"};
  return kNames[static_cast<size_t>(controller.decide(to_logits(logits)))];
}

void bind_detection(py::module_& module) {
  py::class_<Detection>(module, "Detection", "One box, as x1, y1, x2, y2 in pixels.")
      .def(py::init([](std::array<float, 4> box, float score, int class_id, std::string label,
                       std::optional<int> track_id) {
             return Detection{
                 {box[0], box[1], box[2], box[3]}, score, class_id, std::move(label), track_id.value_or(-1)};
           }),
           "box"_a, "score"_a = 1.0, "class_id"_a = 0, "label"_a = "", "track_id"_a = py::none())
      .def_property_readonly(
          "box", [](const Detection& d) { return std::tuple(d.box.x1, d.box.y1, d.box.x2, d.box.y2); })
      .def_readonly("score", &Detection::score)
      .def_readonly("class_id", &Detection::class_id)
      .def_readonly("label", &Detection::label)
      .def_property_readonly(
          "track_id",
          [](const Detection& d) { return d.track_id < 0 ? std::nullopt : std::optional(d.track_id); })
      .def("__eq__",
           [](const Detection& d, const py::object& other) {
             return py::isinstance<Detection>(other) && d == other.cast<const Detection&>();
           })
      .def("__repr__", [](const Detection& d) {
        return py::str("Detection({!r}, score={:.2f}, box=({:.1f}, {:.1f}, {:.1f}, {:.1f}))")
            .format(d.label, d.score, d.box.x1, d.box.y1, d.box.x2, d.box.y2);
      });
  module.def(
      "largest_motion",
      [](const std::vector<Detection>& before, const std::vector<Detection>& after) {
        return largest_motion(before, after);
      },
      "before"_a, "after"_a,
      "The largest 1 - IoU of any object between two frames; over 0.4 is a scenery change.");
}

}  // namespace

void bind_temporal_policy(py::module_& module) {
  bind_detection(module);
  py::class_<Controller>(module, "TemporalExitController",
                         "The entropy gate for one stream, on anybody's logits.")
      .def(py::init<double, double>(), "entropy_threshold"_a = Controller::kEntropyThreshold,
           "max_age"_a = Controller::kMaxAge)
      .def("decide", &decide, "logits"_a,
           "'reuse', 'detect' or 'go_on', for one exit's (unchanged, changed) logits.")
      .def("step", &step, "time"_a, "exits"_a,
           "Gates one frame. `exits` yields each exit's logits, and is advanced only as far as needed.\n"
           "Returns the exit at which to reuse the stored detections, or None to run the detector.")
      .def("reset", &Controller::reset, "Makes the next frame run the detector.")
      .def_property_readonly("entropy_threshold", &Controller::entropy_threshold)
      .def_property_readonly("max_age", &Controller::max_age);
}

}  // namespace offramp::python
