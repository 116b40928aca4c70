#include "base/text.h"
#include "cameras.h"
#include "exclusive.h"
#include "gate/stored_tiny_teem.h"
#include "offramp/error.h"
#include "offramp/gate.h"
#include "offramp/results.h"
#include "python_detector.h"
#include "streams/stream_method.h"

namespace offramp::python {
namespace {

using Format = std::optional<std::string>;

/// A stream that the caller feeds.
class FedStream {
 public:
  explicit FedStream(VideoDetector detector) : detector(std::move(detector)) {}

  /// Memory that an array only borrows may go at any time, so such an array is held only if `hold` says so.
  VideoResult detect(const py::object& image, std::optional<double> time, const std::string& format,
                     bool hold = false) {
    const Lending lending(image);
    const Picture picture = to_picture(image, format);
    const bool owns_memory = py::isinstance<py::array>(image) && py::array(image).owndata();
    FrameKeeper keeper(image, picture.view, format, hold || owns_memory);
    return latest.pass_on(detector.with([&](VideoDetector& own) { return own(picture.view, time); }),
                          std::move(keeper));
  }

  DetectStats stats() {
    return detector.with([](const VideoDetector& own) { return own.stats(); });
  }

  std::vector<int> finish() {
    return detector.with([](VideoDetector& own) { return own.finish(); });
  }

  Exclusive<VideoDetector> detector;
  LatestFrame latest;
};

/// What `VideoDetector` and `Gate` share: a stream of their own, and the means to start more.
class StreamMaker {
 public:
  StreamMaker(const Model& model, const DetectOptions& options)
      : model(model), options(options), own(VideoDetector(model, options)) {}
  virtual ~StreamMaker() = default;

  /// A decoded frame reaches a Python detector in this format.
  virtual VideoDetector open(const std::string& /*format*/) const { return VideoDetector(model, options); }
  int threads() const { return model.threads(options.threads); }

  const Model model;
  const DetectOptions options;
  FedStream own;
  std::string usual_format = "rgb";
};

struct ModelStreams : StreamMaker {
  using StreamMaker::StreamMaker;
};

struct CallableStreams : StreamMaker {
  CallableStreams(py::function detector, const ModelInfo& info, const DetectOptions& options,
                  const std::string& format)
      : StreamMaker(callable_model(detector, info, format), options), callable(std::move(detector)) {
    usual_format = format;
  }

  // Every stream keeps this object alive.
  VideoDetector open(const std::string& format) const override {
    return VideoDetector(callable_model(callable, model.info(), format), options);
  }

  py::function callable;
};

/// The results of one source. Each has a stream of its own, so that two can be read side by side.
class Run {
 public:
  Run(const StreamMaker& maker, const py::object& source, double fps, int64_t frames, std::string format)
      : stream_(maker.open(format)),
        fps_(fps),
        frames_left_(frames > 0 ? frames : INT64_MAX),
        format_(std::move(format)) {
    if (!is_path(source)) {
      check_fps(fps);
      images_ = iterate_pictures(source);
      if (py::isinstance<py::list>(source) || py::isinstance<py::tuple>(source) ||
          py::isinstance<py::array>(source))
        frames_left_ = std::min(frames_left_, static_cast<int64_t>(py::len(source)));
      return;
    }
    const auto path = source.cast<Path>();
    const int threads = maker.threads();
    if (is_live(path)) {
      camera_.emplace(
          std::vector<std::string>{path}, [&]() -> DetectionStream { return maker.open(format_); },
          CameraOptions{.threads = threads, .max_frames = frames});
      return;
    }
    const py::gil_scoped_release release;
    file_ = open_video(path, {.threads = threads, .fps = fps, .max_frames = frames, .warn = warn});
    recording_ = FrameKeeper::recording(path);
  }

  VideoResult next() { return camera_ ? camera_->next().second : images_ ? next_image() : next_of_file(); }

  std::vector<int> finish() { return stream_.finish(); }

  DetectStats stats() { return camera_ ? camera_->stats()[0].detection : stream_.stats(); }

 private:
  VideoResult next_image() {
    if (frames_left_-- <= 0) throw py::stop_iteration();
    const auto image = py::reinterpret_steal<py::object>(PyIter_Next(images_.ptr()));
    if (PyErr_Occurred() != nullptr) throw py::error_already_set();
    if (!image) throw py::stop_iteration();
    VideoResult result = stream_.detect(image, static_cast<double>(images_taken_++) / fps_, format_, true);
    if (frames_left_ == 0) add_left(result, finish());
    return result;
  }

  VideoResult next_of_file() {
    if (PyErr_CheckSignals() != 0) throw py::error_already_set();  // list() runs no bytecode that would.
    const Lending nothing({});
    const ReadOptions options{.pictures = !recording_,
                              .pause = [check_signals = interruptible()] { check_signals("", 0, 0); }};
    std::optional<DetectedFrame> next =
        stream_.detector.with([&](VideoDetector& detector) { return detector.next(*file_, options); });
    if (!next) throw py::stop_iteration();
    return stream_.latest.pass_on(std::move(next->result), {next->frame, recording_});
  }

  FedStream stream_;
  double fps_;
  int64_t frames_left_;
  int64_t images_taken_ = 0;
  std::string format_;
  std::unique_ptr<FrameSource> file_;
  std::shared_ptr<FrameKeeper::Recording> recording_;
  py::object images_;
  std::optional<Watch> camera_;
};

std::string decoded_format(const StreamMaker& maker, const Format& format) {
  if (dynamic_cast<const CallableStreams*>(&maker) != nullptr)
    check_decoded_format(format.value_or(maker.usual_format));
  return format.value_or(maker.usual_format);
}

DetectStats write(const StreamMaker& maker, const Paths& sources, const Paths& outputs, double fps,
                  int64_t frames, const Format& format, const py::object& progress) {
  std::vector<std::string> errors;
  const DetectJob job{to_list(sources),
                      to_list(outputs),
                      fps,
                      frames,
                      interruptible(progress),
                      warn,
                      [&](const std::string& error) { errors.push_back(error); }};
  VideoDetector stream = maker.open(decoded_format(maker, format));
  const Lending nothing({});
  const py::gil_scoped_release release;
  if (needs_watching(job))
    throw InputError("write takes only recordings; use run or watch for a live source");
  detect_files(stream, job);
  if (!errors.empty()) throw InputError(join(errors, "; "));
  return stream.stats();
}

template <class Maker>
void bind_streams(py::class_<Maker>& type) {
  type.def(
          "__call__",
          [](Maker& maker, const py::object& image, std::optional<double> time, const Format& format) {
            return maker.own.detect(image, time, format.value_or(maker.usual_format));
          },
          "frame"_a, "time"_a = py::none(), py::kw_only(), "format"_a = py::none(),
          "The next frame of its own stream.")
      .def(
          "run",
          [](const Maker& maker, const py::object& source, double fps, int64_t frames, const Format& format) {
            return std::make_unique<Run>(
                maker, source, fps, frames,
                is_path(source) ? decoded_format(maker, format) : format.value_or(maker.usual_format));
          },
          "source"_a, py::kw_only(), "fps"_a = kDefaultFps, "frames"_a = 0, "format"_a = py::none(),
          py::keep_alive<0, 1>(),
          "A new stream over a video file, a folder of frames, a live source, or any iterable of frames.")
      .def(
          "watch",
          [](const Maker& maker, const Paths& sources, int64_t frames, const Format& format,
             const std::string& metrics, const std::string& token) {
            const std::vector<Path> paths = to_list(sources);
            return std::make_unique<Watch>(
                std::vector<std::string>(paths.begin(), paths.end()),
                [&]() -> DetectionStream { return maker.open(decoded_format(maker, format)); },
                CameraOptions{
                    .threads = maker.threads(), .max_frames = frames, .metrics = metrics, .token = token});
          },
          "sources"_a, py::kw_only(), "frames"_a = 0, "format"_a = py::none(), "metrics"_a = "",
          "token"_a = "", py::keep_alive<0, 1>(),
          "Several sources at once, which take turns at the detector.")
      .def(
          "write",
          [](const Maker& maker, const Paths& sources, const Paths& outputs, double fps, int64_t frames,
             const Format& format, const py::object& progress) {
            return write(maker, sources, outputs, fps, frames, format, progress);
          },
          "sources"_a, "outputs"_a, py::kw_only(), "fps"_a = kDefaultFps, "frames"_a = 0,
          "format"_a = py::none(), "progress"_a = py::none(),
          "Runs files or folders into .jsonl, .csv, .txt (MOT) or .mp4 files.")
      .def(
          "finish", [](Maker& maker) { return maker.own.finish(); },
          "Ends its own stream, and returns the ids of the tracks that leave with it.")
      .def("reset", [](Maker& maker) { maker.own.detector.with([](VideoDetector& own) { own.reset(); }); })
      .def_property_readonly("stats", [](Maker& maker) { return maker.own.stats(); });
}

void bind_video_detector(py::module_& module) {
  const DetectOptions defaults;
  py::class_<ModelStreams> type(
      module, "VideoDetector",
      "Detects objects in video, running the model only on the frames that need it.");
  type.def(py::init([](const py::object& model, std::optional<int> size, const std::string& gate,
                       const MinScore& min_score, const std::optional<Names>& classes, const py::object& mask,
                       double agreement, double max_age, double entropy_threshold, double lookahead,
                       int threads) {
             DetectOptions options{size.value_or(0),
                                   parse_gate_mode(gate),
                                   {},
                                   to_list(classes),
                                   max_age,
                                   entropy_threshold,
                                   threads,
                                   to_mask(mask),
                                   agreement,
                                   {},
                                   lookahead};
             set_min_scores(min_score, options);
             return std::make_unique<ModelStreams>(to_model(model, threads), options);
           }),
           "model"_a = kDefaultDetector, py::kw_only(), "size"_a = py::none(), "gate"_a = "auto",
           "min_score"_a = py::none(), "classes"_a = py::none(), "mask"_a = py::none(),
           "agreement"_a = defaults.agreement, "max_age"_a = defaults.max_age,
           "entropy_threshold"_a = defaults.entropy_threshold, "lookahead"_a = defaults.lookahead,
           "threads"_a = 0)
      .def_property_readonly("model",
                             [](const ModelStreams& streams) { return most_specific(streams.model); });
  bind_streams(type);
}

/// Lets the collector see the detector, which is often a method of the object that holds the gate.
void reveal_detector(PyHeapTypeObject* heap_type) {
  heap_type->ht_type.tp_flags |= Py_TPFLAGS_HAVE_GC;
  heap_type->ht_type.tp_traverse = [](PyObject* self, visitproc visit, void* arg) {
    Py_VISIT(Py_TYPE(self));
    if (py::detail::is_holder_constructed(self))
      Py_VISIT(py::handle(self).cast<CallableStreams&>().callable.ptr());
    return 0;
  };
}

void bind_gate(py::module_& module) {
  const DetectOptions defaults;
  py::class_<CallableStreams> type(
      module, "Gate", py::custom_type_setup(reveal_detector),
      "Calls your own detector only on the frames that need it, and tracks its boxes through the others.");
  type.def(
      py::init([](py::function detector, const MinScore& min_score, const std::optional<Names>& classes,
                  const py::object& mask, double agreement, double max_age, double entropy_threshold,
                  double lookahead, const std::optional<Path>& trained,
                  const std::optional<std::vector<std::string>>& class_names, const std::string& format) {
        DetectOptions options{.classes = to_list(classes),
                              .max_age = max_age,
                              .entropy_threshold = entropy_threshold,
                              .mask = to_mask(mask),
                              .agreement = agreement,
                              .lookahead = lookahead};
        set_min_scores(min_score, options);
        ModelInfo info = describe_callable(detector);
        if (class_names) info.labels = *class_names;
        if (trained) info.trained_gate = read_tiny_teem(*trained);
        return std::make_unique<CallableStreams>(std::move(detector), info, options, format);
      }),
      "detector"_a, py::kw_only(), "min_score"_a = py::none(), "classes"_a = py::none(),
      "mask"_a = py::none(), "agreement"_a = defaults.agreement, "max_age"_a = defaults.max_age,
      "entropy_threshold"_a = defaults.entropy_threshold, "lookahead"_a = defaults.lookahead,
      "trained"_a = py::none(), "class_names"_a = py::none(), "format"_a = "rgb");
  bind_streams(type);
}

}  // namespace

ConfiguredModel to_detector(const py::object& detector, int threads) {
  const auto of = [](const StreamMaker& maker) { return ConfiguredModel{maker.model, maker.options}; };
  if (py::isinstance<ModelStreams>(detector)) return of(detector.cast<const ModelStreams&>());
  if (py::isinstance<CallableStreams>(detector)) return of(detector.cast<const CallableStreams&>());
  if (PyCallable_Check(detector.ptr()) != 0)
    return {callable_model(detector, describe_callable(detector), "rgb")};
  return {to_model(detector, threads)};
}

void bind_video(py::module_& module) {
  py::class_<Run>(module, "VideoRun", "An iterator over one source's results.")
      .def("__iter__", [](Run& run) -> Run& { return run; })
      .def("__next__", &Run::next)
      .def("finish", &Run::finish, "After an iterable of frames, the ids of the tracks that were still open.")
      .def_property_readonly("stats", &Run::stats);
  bind_video_detector(module);
  bind_gate(module);
}

}  // namespace offramp::python
