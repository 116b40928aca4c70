#include "offramp/train_gate.h"

#include "backends/native/nets/model_parts.h"
#include "base/files.h"
#include "eval/detection_cache.h"
#include "gate/stored_tiny_teem.h"
#include "offramp/calibrate.h"
#include "train/gate/scene_split.h"
#include "train/gate/train_tiny_teem.h"
#include "train/native/train_deep_exits.h"
#include "train/native/training_scope.h"

namespace offramp {
namespace {

void check_options(const EarlyExitModel& model, const TrainGateOptions& options) {
  model.parts().require_detector();
  check_input_size(options.size);
  model.class_ids(options.classes);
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

/// Exits leave a detector's own answers alone, so a calibration that it has still holds.
void calibrate_once(const EarlyExitModel& model, const std::vector<Scene>& scenes, const fs::path& folder,
                    const TrainGateOptions& options) {
  if (fs::exists(folder / Calibration::kName)) return;
  if (const auto& known = model.parts().files.calibration) return known->write(folder);
  std::vector<fs::path> footage;
  footage.reserve(scenes.size());
  for (const Scene& scene : scenes) footage.push_back(scene.frames);
  calibrate(
      model.parts().on_cpu(Precision::automatic, ModelFiles::locate(folder, options.progress)), footage,
      folder,
      {.size = options.size, .threads = options.threads, .progress = options.progress, .warn = options.warn});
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

GateReport train_gate(const EarlyExitModel& given, const std::vector<fs::path>& videos,
                      const fs::path& folder, const TrainGateOptions& options) {
  const TrainingScope scope(options.threads);
  check_options(given, options);
  const EarlyExitModel model = for_training(given);
  model.parts().files.prepare_to_save(folder);
  const SceneSplit scenes = split_scenes(videos, options.hold_out);
  std::vector<Scene> all = scenes.training;
  all.insert(all.end(), scenes.held_out.begin(), scenes.held_out.end());
  if (!options.answers.empty()) check_answer_names(all);
  GateReport report{names_of(scenes.training), names_of(scenes.held_out), {}, {}};
  if (scenes.held_out.empty()) report.held_out = {held_out_name(report.trained_on[0])};

  // Exits that are not trained now stay as the folder has them, or else as the model does.
  ExitsFile exits = fs::exists(folder / ExitsFile::kName) && options.exits == "teem0"
                        ? ExitsFile::read(folder)
                        : model.parts().files.exits.value_or(ExitsFile{});
  std::shared_ptr<const TinyTeem> first = model.parts().tiny_teem();
  DeepExits deep;
  if (options.exits != "teem0") {
    deep = train_deep_exits(model, scenes.training, scenes.held_out, options);
    exits = deep.file;
    report.scores = deep.scores;
  }
  if (options.exits != "deep")
    std::tie(first, report.gate_scores) = train_tiny_teem(model, scenes.training, scenes.held_out, options);
  exits.description["labels"] = model.labels();
  model.parts().files.save_with(std::move(exits), folder);
  if (options.exits != "deep" || !fs::exists(folder / kTinyTeemFile)) write_tiny_teem(*first, folder);
  write_file(folder / "report.json", to_json(report));
  calibrate_once(model, scenes.training, folder, options);

  std::error_code ignored;
  for (const fs::path& cached : deep.caches) fs::remove_all(cached, ignored);
  for (const Scene& scene : all) {
    if (!options.keep_cache) fs::remove_all(answers_cache(model, scene, options.size), ignored);
  }
  return report;
}

}  // namespace offramp
