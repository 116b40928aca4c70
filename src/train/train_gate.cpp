#include "offramp/train_gate.h"

#include "base/files.h"
#include "nets/stored_exits.h"
#include "offramp/media.h"
#include "offramp/scenery_change.h"
#include "store/catalogue.h"
#include "train/teem_fit.h"
#include "train/training_scope.h"

namespace offramp {
namespace {

constexpr float kSureScore = 0.9F;
constexpr int kMostTestPairs = 500;

struct Split {
  std::vector<CachedClip> training, held_out;
};

void check_options(const EarlyExitModel& model, const TrainGateOptions& options) {
  model.parts().detector();
  check_input_size(options.size);
  model.class_ids(options.classes);
  checked("the number of frames", options.frames_per_scene, 8, 100000);
  checked("the number of pairs", options.pairs, 20, 1000000);
  checked("the specialisation", options.specialise, 0, 100);
  checked("the number of epochs", options.epochs, 0, 1000);
}

/// Each scene once, and none that `taken` has.
std::vector<Scene> scenes_of(const std::vector<fs::path>& paths, const std::vector<Scene>& taken) {
  std::vector<Scene> scenes;
  for (const fs::path& path : paths) {
    for (Scene& scene : find_scenes(path)) {
      open_video(scene.frames, {.threads = 1});  // A bad path must not wait for the scenes before it.
      const auto same = [&](const Scene& other) { return fs::equivalent(other.frames, scene.frames); };
      if (std::none_of(scenes.begin(), scenes.end(), same) &&
          std::none_of(taken.begin(), taken.end(), same)) {
        scenes.push_back(std::move(scene));
      }
    }
  }
  return scenes;
}

Split cache_and_split(const EarlyExitModel& model, const std::vector<fs::path>& videos,
                      const TrainGateOptions& options) {
  const std::vector<Scene> held_out = scenes_of(options.hold_out, {});
  const std::vector<Scene> scenes = scenes_of(videos, held_out);
  if (scenes.empty()) throw InputError("there is no scene left to train on");
  const auto cache = [&](const Scene& scene) {
    CachedClip clip = cache_scene(model, scene, options);
    if (clip.frames.size() < 4)
      throw InputError(clip.name, " has ", clip.frames.size(), " usable frames; expected 4 or more");
    return clip;
  };
  Split split;
  const size_t period = std::min<size_t>(scenes.size(), 4);
  for (size_t index = 0; index < scenes.size(); ++index) {
    const bool held = held_out.empty() && period > 1 && index % period == period - 1;
    (held ? split.held_out : split.training).push_back(cache(scenes[index]));
  }
  std::transform(held_out.begin(), held_out.end(), std::back_inserter(split.held_out), cache);
  if (split.held_out.empty()) {
    CachedClip& only = split.training[0];
    const auto last_quarter = only.frames.end() - std::ssize(only.frames) / 4;
    split.held_out.push_back(
        {"the last quarter of " + only.name, only.folder, {last_quarter, only.frames.end()}});
    only.frames.erase(last_quarter, only.frames.end());
  }
  return split;
}

std::vector<FramePair> balanced_pairs(const std::vector<CachedClip>& clips, int count,
                                      const TrainGateOptions& options) {
  std::vector<int> lengths;
  lengths.reserve(clips.size());
  for (const CachedClip& clip : clips) lengths.push_back(static_cast<int>(clip.frames.size()));
  return sample_pairs(lengths, count, options.seed,
                      [&, tries = 0](int clip, int reference, int current) mutable {
                        if (++tries % 4096 == 0) options.progress("choosing pairs", tries, 0);
                        return largest_motion(clips[clip].frames[reference].objects,
                                              clips[clip].frames[current].objects, kSureScore);
                      });
}

/// Names the run, so that a finished exit is reused only for the same frames, labels and settings.
fs::path run_folder(const PairSet& training, const TrainGateOptions& options) {
  Hash key;
  key.add(concat(options.epochs, " ", options.seed, " ", options.specialise))
      .add(training.pairs.data(), training.pairs.size_bytes());
  for (const CachedClip& clip : training.clips) {
    for (const CachedFrame& frame : clip.frames) key.add(frame.file.native());
  }
  return cache_folder() / "training" / key.hex();
}

TensorMap resume_or_fit(const PairSet& training, int stage, const fs::path& run,
                        const TrainGateOptions& options) {
  const fs::path path = run / (Teem::name(stage) + ".safetensors");
  if (!fs::exists(path)) {
    make_folder(run);
    write_safetensors(path, {fit_teem(training, stage, options)});
  }
  return read_safetensors(path).tensors;
}

ExitScore score(const TensorMap& teem, const PairSet& set, int stage, const char* split,
                const Progress& progress) {
  const at::Tensor said = teem_margins(teem, set, stage, progress).gt(0);
  const at::Tensor changed = set.changed();
  const auto count = [](const at::Tensor& flags) { return flags.sum().item<double>(); };
  const auto share = [](double part, double whole) { return whole > 0 ? part / whole : 0; };
  const double hits = count(said.logical_and(changed));
  return {.exit = Teem::name(stage),
          .split = split,
          .pairs = changed.numel(),
          .accuracy = share(count(said.eq(changed)), static_cast<double>(changed.numel())),
          .precision = share(hits, count(said)),
          .recall = share(hits, count(changed)),
          .f1 = share(2 * hits, count(said) + count(changed))};
}

std::vector<std::string> names_of(const std::vector<CachedClip>& clips) {
  std::vector<std::string> names;
  names.reserve(clips.size());
  for (const CachedClip& clip : clips) names.push_back(clip.name);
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
  return dump_json(json, 2) + "\n";
}

}  // namespace

LabelSource parse_label_source(const std::string& name) {
  if (name == "auto") return LabelSource::automatic;
  if (name == "detector") return LabelSource::detector;
  throw InputError("there are no labels '", name, "'; expected auto or detector");
}

GateReport train_gate(const EarlyExitModel& model, const std::vector<fs::path>& videos,
                      const fs::path& folder, const TrainGateOptions& options) {
  const TrainingScope scope(options.threads);
  check_options(model, options);
  model.parts().files.prepare_to_save(folder);
  const Split split = cache_and_split(model, videos, options);

  // The paper tests on one pair for every five that it trains on.
  const int test_count = std::min(options.pairs / 5, kMostTestPairs);
  const std::vector<FramePair> seen = balanced_pairs(split.training, options.pairs + test_count, options);
  const std::vector<FramePair> unseen = balanced_pairs(split.held_out, test_count, options);
  const size_t kept_back = seen.size() * test_count / (options.pairs + test_count);
  const PairSet training{split.training, std::span(seen).subspan(kept_back)};
  if (const at::Tensor changed = training.changed();
      changed.all().item<bool>() || !changed.any().item<bool>()) {
    throw InputError("the footage has no pair of frames in which ",
                     changed.any().item<bool>() ? "nothing" : "an object", " moved; a gate needs both kinds");
  }

  const fs::path run = run_folder(training, options);
  GateReport report{names_of(split.training), names_of(split.held_out), {}};
  ExitsFile exits;
  for (int stage = 0; stage < model.stage_count(); ++stage) {
    const TensorMap teem = resume_or_fit(training, stage, run, options);
    report.scores.push_back(
        score(teem, {split.training, std::span(seen).first(kept_back)}, stage, "pair", options.progress));
    report.scores.push_back(score(teem, {split.held_out, unseen}, stage, "scene", options.progress));
    for (const auto& [name, tensor] : teem) exits.tensors[Teem::name(stage) + "." + name] = tensor;
    exits.description["exits"].push_back(describe_teem(stage, *model.parts().network.backbone));
  }
  exits.description["labels"] = model.labels();
  model.parts().files.save_with(std::move(exits), folder);
  write_file(folder / "report.json", to_json(report));

  std::error_code ignored;
  fs::remove_all(run, ignored);
  for (const auto* clips : {&split.training, &split.held_out}) {
    for (const CachedClip& clip : *clips) {
      if (!options.keep_cache) fs::remove_all(clip.folder, ignored);
    }
  }
  return report;
}

}  // namespace offramp
