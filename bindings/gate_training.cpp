
#include "offramp/error.h"
#include "offramp/scene.h"
#include "offramp/train_gate.h"
#include "python_detector.h"

namespace offramp::python {
namespace {

GateReport train_temporal_exits(const py::object& model, const Paths& videos, const Path& folder,
                                const std::string& labels, const std::optional<Names>& classes,
                                const Paths& hold_out, std::optional<int> size, int frames, int pairs,
                                int epochs, double specialise, uint64_t seed, bool keep_cache, int threads,
                                const py::object& progress, const std::string& exits, int consecutive_frames,
                                bool fresh, const std::optional<Path>& answers, const MinScore& min_score) {
  auto [detector, own] = to_detector(model, threads);
  set_min_scores(min_score, own);
  const TrainGateOptions options{parse_label_source(labels),
                                 classes ? to_list(classes) : own.classes,
                                 to_list(hold_out),
                                 size.value_or(own.size),
                                 frames,
                                 pairs,
                                 epochs,
                                 specialise,
                                 seed,
                                 keep_cache,
                                 threads != 0 ? threads : own.threads,
                                 interruptible(progress),
                                 warn,
                                 exits,
                                 consecutive_frames,
                                 fresh,
                                 answers.value_or(Path()),
                                 own.min_score,
                                 own.class_min_scores};
  const Lending nothing({});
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

}  // namespace

void bind_gate_training(py::module_& module) {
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
  py::class_<GateScore> gate_score(module, "GateScore",
                                   "The automatic gate on a scene that it was not trained on.");
  py::class_<GateScore::Result>(gate_score, "Result")
      .def_readonly("agreement", &GateScore::Result::agreement)
      .def_readonly("frames_per_run", &GateScore::Result::frames_per_run);
  gate_score.def_readonly("scene", &GateScore::scene)
      .def_readonly("before", &GateScore::before)
      .def_readonly("after", &GateScore::after);
  py::class_<GateReport>(module, "GateReport")
      .def_readonly("trained_on", &GateReport::trained_on)
      .def_readonly("held_out", &GateReport::held_out)
      .def_readonly("scores", &GateReport::scores)
      .def_readonly("gate_scores", &GateReport::gate_scores);
  const TrainGateOptions defaults;
  module.def("train_gate", &train_temporal_exits, "model"_a, "videos"_a, "folder"_a, py::kw_only(),
             "labels"_a = "auto", "classes"_a = py::none(), "hold_out"_a = py::list(), "size"_a = py::none(),
             "frames"_a = defaults.frames_per_scene, "pairs"_a = defaults.pairs, "epochs"_a = defaults.epochs,
             "specialise"_a = defaults.specialise, "seed"_a = defaults.seed, "keep_cache"_a = false,
             "threads"_a = 0, "progress"_a = py::none(), "exits"_a = defaults.exits,
             "consecutive_frames"_a = defaults.consecutive_frames, "fresh"_a = false,
             "answers"_a = py::none(), "min_score"_a = py::none(),
             "Trains the temporal exits of a model, a VideoDetector or a Gate, and writes a model folder.");
}

}  // namespace offramp::python
