#include "base/text.h"
#include "convert.h"
#include "exclusive.h"
#include "offramp/error.h"
#include "offramp/results.h"
#include "offramp/scene.h"
#include "offramp/train_gate.h"

namespace offramp::python {
namespace {

using Detector = Exclusive<VideoDetector>;

std::unique_ptr<Detector> make_detector(const py::object& model, int size, const std::string& gate,
                                        float min_score, const std::optional<Names>& classes, double max_age,
                                        double entropy_threshold, int threads) {
  const DetectOptions options{size,    parse_gate_mode(gate), min_score, to_list(classes),
                              max_age, entropy_threshold,     threads};
  return std::make_unique<Detector>(VideoDetector(to_model(model, threads), options));
}

FrameResult detect_frame(Detector& detector, const py::object& image, std::optional<double> time,
                         const std::string& format) {
  const Picture picture = to_picture(image, format);
  return detector.with([&](VideoDetector& stream) { return stream(picture.view, time); });
}

/// The results of one source. Each has a stream of its own, so that two can be read side by side.
class Run {
 public:
  Run(Detector& detector, const py::object& source, double fps, int64_t frames, std::string format)
      : stream_(detector.with(
            [](const VideoDetector& shared) { return VideoDetector(shared.model(), shared.options()); })),
        fps_(fps),
        frames_left_(frames > 0 ? frames : INT64_MAX),
        format_(std::move(format)) {
    if (is_path(source)) {
      const auto path = source.cast<Path>();
      file_ = stream_.with([&](const VideoDetector& stream) {
        return open_video(
            path, {.threads = stream.options().threads, .fps = fps, .max_frames = frames, .warn = warn});
      });
    } else {
      check_fps(fps);
      images_ = iterate_pictures(source);
    }
  }

  FrameResult next() {
    if (frames_left_-- <= 0) throw py::stop_iteration();
    return images_ ? next_image() : next_of_file();
  }

  DetectStats stats() {
    return stream_.with([](const VideoDetector& stream) { return stream.stats(); });
  }

 private:
  FrameResult next_image() {
    const auto image = py::reinterpret_steal<py::object>(PyIter_Next(images_.ptr()));
    if (PyErr_Occurred() != nullptr) throw py::error_already_set();
    if (!image) throw py::stop_iteration();
    return detect_frame(stream_, image, static_cast<double>(images_taken_++) / fps_, format_);
  }

  FrameResult next_of_file() {
    if (PyErr_CheckSignals() != 0) throw py::error_already_set();  // list() runs no bytecode that would.
    return stream_.with([&](VideoDetector& stream) {
      const std::optional<Frame> frame = file_->next();
      if (!frame) throw py::stop_iteration();
      return stream(*frame);
    });
  }

  Detector stream_;
  double fps_;
  int64_t frames_left_;
  int64_t images_taken_ = 0;
  std::string format_;
  std::unique_ptr<FrameSource> file_;
  py::object images_;
};

DetectStats write(Detector& detector, const Paths& sources, const Paths& outputs, double fps, int64_t frames,
                  const py::object& progress) {
  std::vector<std::string> errors;
  const DetectJob job{to_list(sources),
                      to_list(outputs),
                      fps,
                      frames,
                      interruptible(progress),
                      warn,
                      [&](const std::string& error) { errors.push_back(error); }};
  return detector.with([&](const VideoDetector& shared) {
    VideoDetector stream(shared.model(), shared.options());
    detect_files(stream, job);
    if (!errors.empty()) throw InputError(join(errors, "; "));
    return stream.stats();
  });
}

py::array_t<float> boxes(const FrameResult& result) {
  py::array_t<float> corners({std::ssize(result.detections), py::ssize_t{4}});
  float* out = corners.mutable_data();
  for (const Detection& found : result.detections) {
    out = std::ranges::copy(std::array{found.box.x1, found.box.y1, found.box.x2, found.box.y2}, out).out;
  }
  return corners;
}

void bind_results(py::module_& module) {
  py::class_<FrameResult>(module, "FrameResult",
                          "One frame's detections, best first, as parallel arrays and as a list.")
      .def_readonly("frame", &FrameResult::frame)
      .def_readonly("time", &FrameResult::time)
      .def_readonly("exit", &FrameResult::exit)
      .def_property_readonly("detections", [](const FrameResult& r) { return r.detections; })
      .def_property_readonly("file", [](const FrameResult& r) { return decode_name(r.file); })
      .def_property_readonly("size",
                             [](const FrameResult& r) { return std::pair(r.size.width, r.size.height); })
      .def_property_readonly("xyxy", &boxes)
      .def_property_readonly("confidence",
                             [](const FrameResult& r) { return column(r.detections, &Detection::score); })
      .def_property_readonly("class_id",
                             [](const FrameResult& r) { return column(r.detections, &Detection::class_id); })
      .def(
          "to_json", [](const FrameResult& r, const Path& source) { return to_json(source, r); },
          "source"_a = "")
      .def("__repr__", [](const FrameResult& r) {
        return py::str("FrameResult(frame={}, time={:.3f}, exit={!r}, detections={})")
            .format(r.frame, r.time, r.exit, r.detections);
      });
  py::class_<DetectStats>(module, "DetectStats")
      .def_readonly("frames", &DetectStats::frames)
      .def_readonly("exits", &DetectStats::exits)
      .def_readonly("seconds", &DetectStats::seconds)
      .def_property_readonly("detector_runs", &DetectStats::detector_runs)
      .def_property_readonly("ungated_seconds", &DetectStats::ungated_seconds)
      .def("__repr__", [](const DetectStats& s) {
        return py::str("DetectStats(frames={}, exits={}, seconds={:.2f})")
            .format(s.frames, s.exits, s.seconds);
      });
}

GateReport train(const py::object& model, const Paths& videos, const Path& folder, const std::string& labels,
                 const std::optional<Names>& classes, const Paths& hold_out, int size, int frames, int pairs,
                 int epochs, double specialise, uint64_t seed, bool keep_cache, int threads,
                 const py::object& progress) {
  const TrainGateOptions options{parse_label_source(labels),
                                 to_list(classes),
                                 to_list(hold_out),
                                 size,
                                 frames,
                                 pairs,
                                 epochs,
                                 specialise,
                                 seed,
                                 keep_cache,
                                 threads,
                                 interruptible(progress),
                                 warn};
  const EarlyExitModel detector = to_model(model, threads);
  const py::gil_scoped_release release;
  return train_gate(detector, to_list(videos), folder, options);
}

std::map<int64_t, std::vector<Detection>> truth_by_frame(const Scene& scene) {
  std::map<int64_t, std::vector<Detection>> frames;
  if (const std::optional<GroundTruth> truth = scene.read_truth(interruptible())) {
    checked("the number of labelled frames", truth->last - truth->first, 0, 10'000'000);
    for (int64_t frame = truth->first; frame <= truth->last; ++frame) frames[frame] = truth->at(frame);
  }
  return frames;
}

void bind_training(py::module_& module) {
  py::class_<Scene>(module, "Scene", "One camera's footage.")
      .def_readonly("path", &Scene::path)
      .def_readonly("frames", &Scene::frames, "What VideoDetector.run takes.")
      .def_property_readonly("has_truth", [](const Scene& scene) { return !scene.truth.empty(); })
      .def("read_truth", &truth_by_frame, "The boxes of each frame that its MOT file or CDnet masks cover.");
  module.def("find_scenes", &find_scenes, "path"_a,
             "The videos, frame folders, and MOTChallenge or CDnet sequences at or below a path.");
  py::class_<ExitScore>(module, "ExitScore")
      .def_readonly("exit", &ExitScore::exit)
      .def_readonly("split", &ExitScore::split)
      .def_readonly("pairs", &ExitScore::pairs)
      .def_readonly("accuracy", &ExitScore::accuracy)
      .def_readonly("precision", &ExitScore::precision)
      .def_readonly("recall", &ExitScore::recall)
      .def_readonly("f1", &ExitScore::f1);
  py::class_<GateReport>(module, "GateReport")
      .def_readonly("trained_on", &GateReport::trained_on)
      .def_readonly("held_out", &GateReport::held_out)
      .def_readonly("scores", &GateReport::scores);
  const TrainGateOptions defaults;
  module.def("train_gate", &train, "model"_a, "videos"_a, "folder"_a, py::kw_only(), "labels"_a = "auto",
             "classes"_a = py::none(), "hold_out"_a = py::list(), "size"_a = defaults.size,
             "frames"_a = defaults.frames_per_scene, "pairs"_a = defaults.pairs, "epochs"_a = defaults.epochs,
             "specialise"_a = defaults.specialise, "seed"_a = defaults.seed, "keep_cache"_a = false,
             "threads"_a = 0, "progress"_a = py::none(),
             "Trains a detector's temporal exits and writes a model folder.");
}

}  // namespace

void bind_video(py::module_& module) {
  bind_results(module);
  bind_training(module);
  py::class_<Run>(module, "VideoRun", "An iterator over one source's results.")
      .def("__iter__", [](Run& run) -> Run& { return run; })
      .def("__next__", &Run::next)
      .def_property_readonly("stats", &Run::stats);
  const DetectOptions defaults;
  py::class_<Detector>(module, "VideoDetector",
                       "Detects objects in video, reusing the last detections while nothing changes.")
      .def(py::init(&make_detector), "model"_a = kDefaultDetector, py::kw_only(), "size"_a = defaults.size,
           "gate"_a = "auto", "min_score"_a = defaults.min_score, "classes"_a = py::none(),
           "max_age"_a = defaults.max_age, "entropy_threshold"_a = defaults.entropy_threshold,
           "threads"_a = 0)
      .def("__call__", &detect_frame, "frame"_a, "time"_a = py::none(), py::kw_only(), "format"_a = "rgb",
           "The next frame of this detector's own stream.")
      .def(
          "run",
          [](Detector& detector, const py::object& source, double fps, int64_t frames,
             const std::string& format) {
            return std::make_unique<Run>(detector, source, fps, frames, format);
          },
          "source"_a, py::kw_only(), "fps"_a = kDefaultFps, "frames"_a = 0, "format"_a = "rgb",
          "A new stream over a video file, a folder of frames, or any iterable of frames.")
      .def("write", &write, "sources"_a, "outputs"_a, py::kw_only(), "fps"_a = kDefaultFps, "frames"_a = 0,
           "progress"_a = py::none(), "Runs files or folders into .jsonl, .csv, .txt (MOT) or .mp4 files.")
      .def("reset", [](Detector& detector) { detector.with([](VideoDetector& stream) { stream.reset(); }); })
      .def_property_readonly(
          "stats",
          [](Detector& detector) { return detector.with([](const VideoDetector& s) { return s.stats(); }); })
      .def_property_readonly("model", [](Detector& detector) {
        return detector.with([](const VideoDetector& s) { return s.model(); });
      });
}

}  // namespace offramp::python
