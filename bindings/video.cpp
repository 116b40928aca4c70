#include "base/text.h"
#include "cameras.h"
#include "convert.h"
#include "exclusive.h"
#include "offramp/error.h"
#include "offramp/gate.h"
#include "offramp/results.h"

namespace offramp::python {
namespace {

template <class Stream>
FrameResult detect_frame(Exclusive<Stream>& stream, const py::object& image, std::optional<double> time,
                         const std::string& format) {
  const Picture picture = to_picture(image, format);
  return stream.with([&](Stream& own) { return own(picture.view, time); });
}

/// The object that this thread is passing through a gate, so that the user's detector gets that very one.
thread_local py::handle lent_image;

class Lending {
 public:
  explicit Lending(py::handle image) : outer_(std::exchange(lent_image, image)) {}
  ~Lending() { lent_image = outer_; }
  Lending(const Lending&) = delete;
  Lending& operator=(const Lending&) = delete;

 private:
  py::handle outer_;
};

/// A `Gate` around a Python callable. Frames from a file reach it as arrays in `format`.
struct PythonGate {
  PythonGate(py::function callable, GateOptions chosen)
      : detector(std::move(callable)), options(std::move(chosen)), own(open("rgb")) {}

  Gate open(const std::string& format) const {
    // A handle, since this is copied without the GIL. Every stream keeps its `PythonGate` alive.
    return Gate(
        [callable = py::handle(detector), bgr = format == "bgr"](const FrameView& frame) {
          const py::gil_scoped_acquire gil;
          const py::object found = callable(lent_image ? py::reinterpret_borrow<py::object>(lent_image)
                                                       : py::object(to_array(frame, bgr)));
          return py::module_::import("offramp._boxes")
              .attr("to_detections")(found)
              .cast<std::vector<Detection>>();
        },
        options);
  }

  py::function detector;
  GateOptions options;
  Exclusive<Gate> own;
};

/// The results of one source. Each has a stream of its own, so that two can be read side by side.
class Run {
 public:
  Run(DetectionStream stream, int threads, const py::object& source, double fps, int64_t frames,
      std::string format)
      : stream_(std::move(stream)),
        fps_(fps),
        frames_left_(frames > 0 ? frames : INT64_MAX),
        format_(std::move(format)) {
    if (is_path(source) && is_live(source.cast<Path>())) {
      camera_.emplace(
          std::vector<std::string>{source.cast<Path>()},
          [&] { return stream_.with([](DetectionStream& own) { return std::move(own); }); },
          CameraOptions{.threads = threads, .max_frames = frames});
    } else if (is_path(source)) {
      const auto path = source.cast<Path>();
      const py::gil_scoped_release release;
      file_ = open_video(path, {.threads = threads, .fps = fps, .max_frames = frames, .warn = warn});
    } else {
      check_fps(fps);
      images_ = iterate_pictures(source);
    }
  }

  FrameResult next() {
    if (frames_left_-- <= 0) throw py::stop_iteration();
    return camera_ ? camera_->next().second : images_ ? next_image() : next_of_file();
  }

  DetectStats stats() {
    if (camera_) return camera_->stats()[0].detection;
    return stream_.with([](const DetectionStream& stream) { return stream.stats(); });
  }

 private:
  FrameResult next_image() {
    const auto image = py::reinterpret_steal<py::object>(PyIter_Next(images_.ptr()));
    if (PyErr_Occurred() != nullptr) throw py::error_already_set();
    if (!image) throw py::stop_iteration();
    const Lending lending(image);
    return detect_frame(stream_, image, static_cast<double>(images_taken_++) / fps_, format_);
  }

  FrameResult next_of_file() {
    if (PyErr_CheckSignals() != 0) throw py::error_already_set();  // list() runs no bytecode that would.
    const Lending nothing({});
    return stream_.with([&](DetectionStream& stream) {
      const std::optional<Frame> frame = file_->next();
      if (!frame) throw py::stop_iteration();
      return stream(*frame);
    });
  }

  Exclusive<DetectionStream> stream_;
  double fps_;
  int64_t frames_left_;
  int64_t images_taken_ = 0;
  std::string format_;
  std::unique_ptr<FrameSource> file_;
  py::object images_;
  std::optional<Watch> camera_;
};

std::vector<std::string> to_strings(const Paths& sources) {
  const std::vector<Path> paths = to_list(sources);
  return {paths.begin(), paths.end()};
}

using ModelStream = Exclusive<VideoDetector>;

VideoDetector another(ModelStream& detector) {
  return detector.with(
      [](const VideoDetector& shared) { return VideoDetector(shared.model(), shared.options()); });
}

DetectStats write(ModelStream& detector, const Paths& sources, const Paths& outputs, double fps,
                  int64_t frames, const py::object& progress) {
  std::vector<std::string> errors;
  const DetectJob job{to_list(sources),
                      to_list(outputs),
                      fps,
                      frames,
                      interruptible(progress),
                      warn,
                      [&](const std::string& error) { errors.push_back(error); }};
  VideoDetector stream = another(detector);
  const py::gil_scoped_release release;
  if (needs_watching(job))
    throw InputError("write takes only recordings; use run or watch for a live source");
  detect_files(stream, job);
  if (!errors.empty()) throw InputError(join(errors, "; "));
  return stream.stats();
}

constexpr const char* kRunHelp =
    "A new stream over a video file, a folder of frames, a live source, or any iterable of frames.";
constexpr const char* kWatchHelp = "Several sources at once, which take turns at the detector.";

void bind_video_detector(py::module_& module) {
  const DetectOptions defaults;
  py::class_<ModelStream>(module, "VideoDetector",
                          "Detects objects in video, running the model only on the frames that need it.")
      .def(py::init([](const py::object& model, int size, const std::string& gate, float min_score,
                       const std::optional<Names>& classes, const py::object& mask, double agreement,
                       double max_age, double entropy_threshold, int threads) {
             const DetectOptions options{size,     parse_gate_mode(gate), min_score, to_list(classes),
                                         max_age,  entropy_threshold,     threads,   to_mask(mask),
                                         agreement};
             return std::make_unique<ModelStream>(VideoDetector(to_model(model, threads), options));
           }),
           "model"_a = kDefaultDetector, py::kw_only(), "size"_a = defaults.size, "gate"_a = "auto",
           "min_score"_a = defaults.min_score, "classes"_a = py::none(), "mask"_a = py::none(),
           "agreement"_a = defaults.agreement, "max_age"_a = defaults.max_age,
           "entropy_threshold"_a = defaults.entropy_threshold, "threads"_a = 0)
      .def("__call__", &detect_frame<VideoDetector>, "frame"_a, "time"_a = py::none(), py::kw_only(),
           "format"_a = "rgb", "The next frame of this detector's own stream.")
      .def(
          "run",
          [](ModelStream& detector, const py::object& source, double fps, int64_t frames,
             const std::string& format) {
            VideoDetector stream = another(detector);
            const int threads = stream.options().threads;
            return std::make_unique<Run>(std::move(stream), threads, source, fps, frames, format);
          },
          "source"_a, py::kw_only(), "fps"_a = kDefaultFps, "frames"_a = 0, "format"_a = "rgb", kRunHelp)
      .def(
          "watch",
          [](ModelStream& detector, const Paths& sources, int64_t frames, const std::string& metrics,
             const std::string& token) {
            const int threads = another(detector).options().threads;
            return std::make_unique<Watch>(
                to_strings(sources), [&]() -> DetectionStream { return another(detector); },
                CameraOptions{.threads = threads, .max_frames = frames, .metrics = metrics, .token = token});
          },
          "sources"_a, py::kw_only(), "frames"_a = 0, "metrics"_a = "", "token"_a = "", kWatchHelp)
      .def("write", &write, "sources"_a, "outputs"_a, py::kw_only(), "fps"_a = kDefaultFps, "frames"_a = 0,
           "progress"_a = py::none(), "Runs files or folders into .jsonl, .csv, .txt (MOT) or .mp4 files.")
      .def("reset",
           [](ModelStream& detector) { detector.with([](VideoDetector& stream) { stream.reset(); }); })
      .def_property_readonly("stats",
                             [](ModelStream& detector) {
                               return detector.with([](const VideoDetector& s) { return s.stats(); });
                             })
      .def_property_readonly("model", [](ModelStream& detector) {
        return detector.with([](const VideoDetector& s) { return s.model(); });
      });
}

/// Lets the collector see the detector, which is often a method of the object that holds the gate.
void reveal_detector(PyHeapTypeObject* heap_type) {
  heap_type->ht_type.tp_flags |= Py_TPFLAGS_HAVE_GC;
  heap_type->ht_type.tp_traverse = [](PyObject* self, visitproc visit, void* arg) {
    Py_VISIT(Py_TYPE(self));
    if (py::detail::is_holder_constructed(self))
      Py_VISIT(py::handle(self).cast<PythonGate&>().detector.ptr());
    return 0;
  };
}

void check_decoded_format(const std::string& format) {
  if (format != "rgb" && format != "bgr")
    throw InputError("frames from a file cannot be given as '", format, "'; expected rgb or bgr");
}

void bind_gate(py::module_& module) {
  const GateOptions defaults;
  py::class_<PythonGate>(
      module, "Gate", py::custom_type_setup(reveal_detector),
      "Calls your own detector only on the frames that need it, and tracks its boxes through the others.")
      .def(py::init([](py::function detector, float min_score, const std::optional<Names>& classes,
                       const py::object& mask, double agreement, double max_age, double entropy_threshold,
                       const std::optional<Path>& trained) {
             return std::make_unique<PythonGate>(
                 std::move(detector), GateOptions{min_score, to_list(classes), to_mask(mask), agreement,
                                                  max_age, entropy_threshold, trained.value_or(Path())});
           }),
           "detector"_a, py::kw_only(), "min_score"_a = defaults.min_score, "classes"_a = py::none(),
           "mask"_a = py::none(), "agreement"_a = defaults.agreement, "max_age"_a = defaults.max_age,
           "entropy_threshold"_a = defaults.entropy_threshold, "trained"_a = py::none())
      .def(
          "__call__",
          [](PythonGate& gate, const py::object& image, std::optional<double> time,
             const std::string& format) {
            const Lending lending(image);
            return detect_frame(gate.own, image, time, format);
          },
          "frame"_a, "time"_a = py::none(), py::kw_only(), "format"_a = "rgb",
          "The next frame of this gate's own stream.")
      .def(
          "run",
          [](const PythonGate& gate, const py::object& source, double fps, int64_t frames,
             const std::string& format) {
            if (is_path(source)) check_decoded_format(format);
            return std::make_unique<Run>(gate.open(format), 0, source, fps, frames, format);
          },
          "source"_a, py::kw_only(), "fps"_a = kDefaultFps, "frames"_a = 0, "format"_a = "rgb",
          py::keep_alive<0, 1>(), kRunHelp)
      .def(
          "watch",
          [](const PythonGate& gate, const Paths& sources, int64_t frames, const std::string& format,
             const std::string& metrics, const std::string& token) {
            check_decoded_format(format);
            return std::make_unique<Watch>(
                to_strings(sources), [&]() -> DetectionStream { return gate.open(format); },
                CameraOptions{.max_frames = frames, .metrics = metrics, .token = token});
          },
          "sources"_a, py::kw_only(), "frames"_a = 0, "format"_a = "rgb", "metrics"_a = "", "token"_a = "",
          py::keep_alive<0, 1>(), kWatchHelp)
      .def("reset", [](PythonGate& gate) { gate.own.with([](Gate& stream) { stream.reset(); }); })
      .def_property_readonly("stats", [](PythonGate& gate) {
        return gate.own.with([](const Gate& stream) { return stream.stats(); });
      });
}

}  // namespace

void bind_video(py::module_& module) {
  py::class_<Run>(module, "VideoRun", "An iterator over one source's results.")
      .def("__iter__", [](Run& run) -> Run& { return run; })
      .def("__next__", &Run::next)
      .def_property_readonly("stats", &Run::stats);
  bind_video_detector(module);
  bind_gate(module);
}

}  // namespace offramp::python
