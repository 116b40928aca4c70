#include "video_results.h"

#include "offramp/agreement.h"
#include "offramp/error.h"
#include "offramp/results.h"

namespace offramp::python {
namespace {

py::array_t<float> boxes(const VideoResult& result) {
  py::array_t<float> corners({std::ssize(result.detections), py::ssize_t{4}});
  float* out = corners.mutable_data();
  for (const Detection& found : result.detections) {
    out = std::ranges::copy(std::array{found.box.x1, found.box.y1, found.box.x2, found.box.y2}, out).out;
  }
  return corners;
}

py::array_t<uint8_t> image_of(const VideoResult& result, bool annotated, const std::string& format) {
  check_decoded_format(format);
  const Picture picture = result.keeper->picture(result.frame);
  return to_array(annotated ? annotate(picture.view, result).view : picture.view, format == "bgr");
}

}  // namespace

void bind_video_results(py::module_& module) {
  py::class_<VideoResult>(module, "FrameResult",
                          "One frame's detections, best first, as parallel arrays and as a list.")
      .def_readonly("frame", &FrameResult::frame)
      .def_readonly("time", &FrameResult::time)
      .def_readonly("exit", &FrameResult::exit)
      .def_property_readonly("detections", [](const VideoResult& r) { return r.detections; })
      .def_property_readonly("file", [](const VideoResult& r) { return decode_name(r.file); })
      .def_property_readonly("size",
                             [](const VideoResult& r) { return std::pair(r.size.width, r.size.height); })
      .def_property_readonly("xyxy", &boxes)
      .def_property_readonly("confidence",
                             [](const VideoResult& r) { return column(r.detections, &Detection::score); })
      .def_property_readonly("class_id",
                             [](const VideoResult& r) { return column(r.detections, &Detection::class_id); })
      .def_property_readonly(
          "track_id", [](const VideoResult& r) { return column(r.detections, &Detection::track_id); },
          "-1 for a box without a track.")
      .def_readonly("entered", &FrameResult::entered, "The tracks that are confirmed, and reported here.")
      .def_readonly("left", &FrameResult::left, "Those of them that have ended.")
      .def_readonly("share", &FrameResult::share, "Of a whole run, if the detector saw regions.")
      .def_property_readonly(
          "lag", [](const VideoResult& r) { return r.live ? std::optional(r.live->lag) : std::nullopt; },
          "For a live source, seconds from the frame's arrival to its result.")
      .def_property_readonly(
          "dropped", [](const VideoResult& r) { return r.live.value_or(LiveTiming{}).dropped; },
          "Frames without a result since the last that had one.")
      .def_property_readonly(
          "gap", [](const VideoResult& r) { return r.live.value_or(LiveTiming{}).gap; },
          "Seconds without a connection since then.")
      .def(
          "image", [](const VideoResult& r, const std::string& format) { return image_of(r, false, format); },
          "format"_a = "rgb", "A copy of its frame, as 'rgb' or 'bgr'.")
      .def(
          "annotated",
          [](const VideoResult& r, const std::string& format) { return image_of(r, true, format); },
          "format"_a = "rgb", "The same with its boxes and captions.")
      .def(
          "to_supervision",
          [](const py::object& self) {
            return py::module_::import("offramp._boxes").attr("to_supervision")(self);
          },
          "As a supervision.Detections.")
      .def(
          "to_json", [](const VideoResult& r, const Path& source) { return to_json(source, r); },
          "source"_a = "")
      .def("__repr__", [](const VideoResult& r) {
        return py::str("FrameResult(frame={}, time={:.3f}, exit={!r}, detections={})")
            .format(r.frame, r.time, r.exit, r.detections);
      });
  py::class_<DetectStats>(module, "DetectStats")
      .def_readonly("frames", &DetectStats::frames)
      .def_readonly("exits", &DetectStats::exits)
      .def_readonly("seconds", &DetectStats::seconds)
      .def_readonly("detector_work", &DetectStats::detector_work)
      .def_readonly("audits", &DetectStats::audits)
      .def_readonly("estimated_agreement", &DetectStats::estimated_agreement)
      .def_property_readonly("detector_runs", &DetectStats::detector_runs)
      .def_property_readonly("ungated_seconds", &DetectStats::ungated_seconds)
      .def("__repr__", [](const DetectStats& s) {
        return py::str("DetectStats(frames={}, exits={}, seconds={:.2f})")
            .format(s.frames, s.exits, s.seconds);
      });
  module.def(
      "agreement", py::overload_cast<const Timeline&, const Timeline&, float>(&agreement), "shown"_a,
      "reference"_a, "min_score"_a = kUsualMinScore,
      "The F1 of a gate's boxes, a list for each frame, against those of its detector run on every frame.");
}

}  // namespace offramp::python
