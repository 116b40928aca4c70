#include "convert.h"
#include "exclusive.h"
#include "offramp/media.h"

namespace offramp::python {
namespace {

using FrameReader = Exclusive<std::unique_ptr<FrameSource>>;

py::array_t<uint8_t> next_frame(FrameReader& reader) {
  if (PyErr_CheckSignals() != 0) throw py::error_already_set();  // list() runs no bytecode that would.
  const std::optional<Frame> frame = reader.with([](const auto& source) { return source->next(); });
  if (!frame) throw py::stop_iteration();
  return to_array(frame->view);
}

}  // namespace

void bind_frames(py::module_& module) {
  py::class_<FrameReader>(module, "FrameReader", "An iterator over a recording's frames.")
      .def("__iter__", [](FrameReader& reader) -> FrameReader& { return reader; })
      .def("__next__", &next_frame);
  module.def(
      "read_frames",
      [](const Path& source, int64_t frames) {
        const py::gil_scoped_release release;
        return std::make_unique<FrameReader>(open_video(source, {.max_frames = frames, .warn = warn}));
      },
      "source"_a, "frames"_a = 0,
      "The RGB frames of a video file, a folder of frames or a picture, as `run` sees them; 0 for all.");
  module.def(
      "read_frame",
      [](const Path& source, int64_t number) {
        const Frame frame = [&, progress = interruptible()] {
          const py::gil_scoped_release release;
          return read_frame(source, number, progress);
        }();
        return to_array(frame.view);
      },
      "source"_a, "number"_a = 0, "One of those frames, counting from 0.");
}

}  // namespace offramp::python
