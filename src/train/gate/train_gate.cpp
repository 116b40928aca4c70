#include "offramp/train_gate.h"

#include "base/files.h"
#include "base/json.h"
#include "base/threads.h"
#include "eval/detection_cache.h"
#include "gate/stored_tiny_teem.h"
#include "streams/stream_method.h"
#include "train/gate/model_folder.h"
#include "train/gate/train_tiny_teem.h"

namespace offramp {
namespace {

void check_options(const Model& model, const TrainGateOptions& options) {
  DetectOptions detect = detect_options(options);
  if (!options.answers.empty()) detect.classes = {}, detect.class_min_scores = {};  // They may be another's.
  const StreamDetector trial(model, detect, true);
  checked("the number of frames", options.frames_per_scene, 8, 100000);
  checked("the number of pairs", options.pairs, 20, 1000000);
  checked("the specialisation", options.specialise, 0, 100);
  checked("the number of epochs", options.epochs, 0, 1000);
  checked("the number of consecutive frames", options.consecutive_frames, 8, 20000);
  if (options.exits != "all" && options.exits != "teem0" && options.exits != "deep") {
    throw InputError("there are no exits '", options.exits, "'; expected all, teem0 or deep");
  }
}

std::vector<std::string> names_of(const std::vector<Scene>& scenes) {
  std::vector<std::string> names;
  names.reserve(scenes.size());
  for (const Scene& scene : scenes) names.push_back(scene.path);
  return names;
}

std::string to_json(const GateReport& report) {
  OrderedJson json = {{"trained_on", report.trained_on}, {"held_out", report.held_out}};
  for (const ExitScore& s : report.scores) {
    json["scores"].push_back({{"exit", s.exit},
                              {"split", s.split},
                              {"pairs", s.pairs},
                              {"accuracy", s.accuracy},
                              {"precision", s.precision},
                              {"recall", s.recall},
                              {"f1", s.f1}});
  }
  const auto result = [](const GateScore::Result& r) {
    return OrderedJson{{"agreement", r.agreement}, {"frames_per_run", r.frames_per_run}};
  };
  for (const GateScore& s : report.gate_scores) {
    json["gate_scores"].push_back(
        {{"scene", s.scene}, {"before", result(s.before)}, {"after", result(s.after)}});
  }
  return dump_json(json, 2) + "\n";
}

}  // namespace

LabelSource parse_label_source(const std::string& name) {
  if (name == "auto") return LabelSource::automatic;
  if (name == "detector") return LabelSource::detector;
  throw InputError("there are no labels '", name, "'; expected auto or detector");
}

GateReport train_gate(const Model& given, const std::vector<fs::path>& videos, const fs::path& folder,
                      const TrainGateOptions& wanted) {
  const ThreadScope threads(given.threads(wanted.threads));
  check_options(given, wanted);
  std::unique_ptr<ModelFolder> output = built_in_folder(given, folder, wanted);
  if (!output) output = copying_folder(given, folder, wanted);
  const Model& model = output->teacher();
  TrainGateOptions options = wanted;
  options.size = output->size();
  const SceneSplit scenes = split_scenes(videos, options.hold_out);
  std::vector<Scene> all = scenes.training;
  all.insert(all.end(), scenes.held_out.begin(), scenes.held_out.end());
  if (!options.answers.empty()) check_stored_names(all);
  GateReport report{names_of(scenes.training), names_of(scenes.held_out), {}, {}};
  if (scenes.held_out.empty()) report.held_out = {held_out_name(report.trained_on[0])};

  std::shared_ptr<const TinyTeem> first = tiny_teem_of(model.info());
  if (options.exits != "teem0") report.scores = output->train_deep_exits(scenes);
  if (options.exits != "deep")
    std::tie(first, report.gate_scores) = train_tiny_teem(model, scenes.training, scenes.held_out, options);

  output->save();
  if (options.exits != "deep" || !fs::exists(folder / kTinyTeemFile)) write_tiny_teem(*first, folder);
  write_file(folder / "report.json", to_json(report));
  output->finish(scenes);
  if (options.keep_cache || !options.answers.empty() || model.info().identity.empty()) return report;
  std::error_code ignored;
  for (const Scene& scene : all)
    fs::remove_all(detection_cache(model, scene, detect_options(options)), ignored);
  return report;
}

}  // namespace offramp
