#include "train/native/train_deep_exits.h"

#include "backends/native/nets/stored_exits.h"
#include "base/files.h"
#include "hub/catalogue.h"
#include "offramp/agreement.h"
#include "offramp/scenery_change.h"
#include "train/gate/scene_split.h"
#include "train/native/teem_fit.h"

namespace offramp {
namespace {

constexpr int kMostTestPairs = 500;

struct Split {
  std::vector<CachedClip> training, held_out;
};

Split cache_scenes(const EarlyExitModel& model, const std::vector<Scene>& training,
                   const std::vector<Scene>& held_out, const TrainGateOptions& options) {
  const auto cache = [&](const Scene& scene) {
    CachedClip clip = cache_scene(model, scene, options);
    check_usable_frames(clip.name, clip.frames.size());
    return clip;
  };
  Split split;
  std::ranges::transform(training, std::back_inserter(split.training), cache);
  std::ranges::transform(held_out, std::back_inserter(split.held_out), cache);
  if (split.held_out.empty()) {
    CachedClip& only = split.training[0];
    const auto start = only.frames.begin() + held_out_start(std::ssize(only.frames));
    split.held_out.push_back({held_out_name(only.name), only.folder, {start, only.frames.end()}});
    only.frames.erase(start, only.frames.end());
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

}  // namespace

DeepExits train_deep_exits(const EarlyExitModel& model, const std::vector<Scene>& scenes,
                           const std::vector<Scene>& held_out, const TrainGateOptions& options) {
  const Split split = cache_scenes(model, scenes, held_out, options);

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
  DeepExits trained{.caches = {run}};
  for (int stage = 0; stage < model.stage_count(); ++stage) {
    const TensorMap teem = resume_or_fit(training, stage, run, options);
    trained.scores.push_back(
        score(teem, {split.training, std::span(seen).first(kept_back)}, stage, "pair", options.progress));
    trained.scores.push_back(score(teem, {split.held_out, unseen}, stage, "scene", options.progress));
    for (const auto& [name, tensor] : teem) trained.file.tensors[Teem::name(stage) + "." + name] = tensor;
    trained.file.description["exits"].push_back(describe_teem(stage, *parts_of(model).network.backbone));
  }
  for (const auto* clips : {&split.training, &split.held_out}) {
    for (const CachedClip& clip : *clips) {
      if (!options.keep_cache) trained.caches.push_back(clip.folder);
    }
  }
  return trained;
}

}  // namespace offramp
