#include "cameras.h"

#include <set>
#include <thread>

#include "base/text.h"
#include "offramp/error.h"

namespace offramp::python {
namespace {

std::set<Watch*> open_watches;  // Guarded by the GIL.

struct Reader {
  explicit Reader(int& readers) : count(++readers) {}
  ~Reader() { --count; }
  int& count;
};

}  // namespace

Watch::Watch(const std::vector<std::string>& sources, const std::function<DetectionStream()>& new_stream,
             CameraOptions options)
    : source_count_(sources.size()) {
  options.warn = warn;
  options.unreadable = [this](const std::string& cause) {
    failures_.push_back(cause);
    if (source_count_ > 1) warn(cause);
  };
  // The streams are made first, since that takes the GIL and starting the threads must not.
  std::vector<DetectionStream> streams;
  for (size_t index = 0; index < std::min<size_t>(sources.size(), kMaxCameras); ++index)
    streams.push_back(new_stream());
  {
    const py::gil_scoped_release release;
    size_t taken = 0;
    cameras_ = std::make_unique<Cameras>(sources, [&] { return std::move(streams[taken++]); }, options);
  }
  open_watches.insert(this);
}

std::pair<py::str, VideoResult> Watch::next() {
  std::optional<CameraResult> found;
  if (cameras_ && !closing_) {
    const Progress check_signals = interruptible();
    const Reader reader(readers_);
    const py::gil_scoped_release release;
    const std::lock_guard lock(reading_);
    found = cameras_->next([&](const std::string& task, int64_t done, int64_t total) {
      if (closing_) throw py::stop_iteration();
      check_signals(task, done, total);
    });
  }
  if (found) {
    return {decode_name(found->source),
            latest_[found->source].pass_on(std::move(found->result), {std::move(found->picture), nullptr})};
  }
  close();
  if (!failures_.empty()) throw InputError(join(std::exchange(failures_, {}), "; "));
  throw py::stop_iteration();
}

void Watch::close() {
  closing_ = true;
  open_watches.erase(this);
  while (readers_ > 0) {  // On other threads.
    const py::gil_scoped_release release;
    std::this_thread::sleep_for(std::chrono::milliseconds(5));
  }
  last_stats_ = stats();
  std::unique_ptr<Cameras> cameras = std::move(cameras_);
  const py::gil_scoped_release release;
  cameras.reset();
}

void Watch::close_all() {
  while (!open_watches.empty()) (*open_watches.begin())->close();
}

void bind_cameras(py::module_& module) {
  py::class_<CameraStats>(module, "CameraStats")
      .def_property_readonly("source", [](const CameraStats& stats) { return decode_name(stats.source); })
      .def_readonly("detection", &CameraStats::detection)
      .def_readonly("connected", &CameraStats::connected)
      .def_readonly("dropped", &CameraStats::dropped)
      .def_readonly("reconnections", &CameraStats::reconnections)
      .def_readonly("lag", &CameraStats::lag)
      .def_readonly("worst_lag", &CameraStats::worst_lag);
  py::class_<Watch>(module, "Cameras",
                    "An iterator over the results of several sources, each with its source's name.")
      .def("__iter__", [](Watch& watch) -> Watch& { return watch; })
      .def("__next__", &Watch::next)
      .def("__enter__", [](Watch& watch) -> Watch& { return watch; })
      .def("__exit__", [](Watch& watch, const py::object& /*type*/, const py::object& /*error*/,
                          const py::object& /*traceback*/) { watch.close(); })
      .def("close", &Watch::close)
      .def_property_readonly("stats", &Watch::stats);
  py::module_::import("atexit").attr("register")(py::cpp_function(&Watch::close_all));
}

}  // namespace offramp::python
