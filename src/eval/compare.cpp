#include "offramp/compare.h"

#include <set>

#include "base/stopwatch.h"
#include "base/text.h"
#include "eval/baselines.h"
#include "eval/detection_cache.h"
#include "offramp/error.h"
#include "streams/stream_method.h"

namespace offramp {
namespace {

constexpr const char* kAuto = "auto";
constexpr const char* kTeem = "teem";
constexpr const char* kMethods[] = {kAuto, kTeem, "stride", "stride+tracker", "motion", "motion+tracker"};

bool is_baseline(const Trial& trial) { return trial.method != kAuto && trial.method != kTeem; }

std::vector<double> settings_of(const std::string& method, const DetectOptions& options) {
  if (method == kTeem) return {options.entropy_threshold};
  if (method.starts_with("stride")) return {1.5, 2, 2.5, 3, 3.5, 4, 5, 6, 8, 12, 20, 50};
  if (method.starts_with("motion")) return {0.0005, 0.001, 0.002, 0.004, 0.008, 0.016, 0.032, 0.064};
  const std::set<double> targets{0.99, 0.98, kDefaultGateAgreement, 0.92, options.agreement};
  return {targets.rbegin(), targets.rend()};
}

std::vector<Trial> plan_trials(const Model& model, const CompareOptions& options) {
  for (const std::string& method : options.methods) {
    if (std::ranges::count(kMethods, method) == 0) {
      throw InputError("there is no method '", method, "'; expected ",
                       join({std::begin(kMethods), std::end(kMethods)}));
    }
  }
  std::vector<Trial> trials;
  for (const std::string method : kMethods) {
    const bool wanted = options.methods.empty() ? method != kTeem || !model.exit_names().empty()
                                                : std::ranges::count(options.methods, method) > 0;
    if (!wanted) continue;
    for (const double setting : settings_of(method, options.detect)) trials.push_back({method, setting});
  }
  return trials;
}

DetectionStream stream_for(const Trial& trial, const Model& model, DetectOptions options) {
  if (is_baseline(trial)) {
    const Baseline baseline{trial.method.starts_with("stride") ? Baseline::kStride : Baseline::kMotion,
                            trial.setting, trial.method.ends_with("tracker")};
    return baseline_stream(baseline, model, options);
  }
  if (trial.method == kTeem) return DetectionStream(teem_gate(model, options));
  options.agreement = trial.setting;
  return DetectionStream(tracking_gate(model, options));
}

/// Times the detector on a few frames spread over a scene.
class DetectorTimer {
 public:
  DetectorTimer(const Model& model, const DetectOptions& options, int64_t frames)
      : detector_(model, options, true), frames_apart_(frames / kTimedRuns + 1) {}

  void see(const FrameView& frame, int64_t index) {
    DetectStats unused;
    if (index == 0) detector_(frame, unused);  // The first run at a size also prepares for it.
    if (index % frames_apart_ != 0) return;
    const Stopwatch clock;
    detector_(frame, unused);
    seconds_.push_back(static_cast<float>(clock.seconds()));
  }

  double median_seconds() { return median(Eigen::Map<Floats>(seconds_.data(), 1, std::ssize(seconds_))); }

 private:
  static constexpr int64_t kTimedRuns = 7;
  StreamDetector detector_;
  int64_t frames_apart_;
  std::vector<float> seconds_;
};

/// Stands in for a model with its stored boxes. Regions, and smaller copies of frames, go to the model.
class Replay : public DetectorModel {
 public:
  Replay(const Model& model, const Timeline& stored)
      : DetectorModel(model.info()), model_(model), stored_(stored) {}

  /// Frames are known by their pixels' address, which no other has while a stream holds them.
  void note(const Frame& frame, size_t index) {
    indices_[frame.view.planes[0].data] = {index, frame.view.size};
  }

  std::vector<Detection> detect(const FrameView& frame, std::span<const Box> regions,
                                const DetectorSettings& settings) const override {
    const auto known = indices_.find(frame.planes[0].data);
    if (regions.empty() && known != indices_.end() && known->second.second == frame.size) {
      ++replayed_runs;
      return stored_[known->second.first];
    }
    return model_.detector().detect(frame, regions, settings);
  }

  std::optional<RegionGrid> region_grid(Size frame, const DetectorSettings& settings) const override {
    return model_.detector().region_grid(frame, settings);
  }

  mutable int64_t replayed_runs = 0;

 private:
  Model model_;
  const Timeline& stored_;
  std::map<const uint8_t*, std::pair<size_t, Size>> indices_;
};

/// A scene's frames, as many as there are boxes for. It times their decoding.
class ReplayedScene : public FrameSource {
 public:
  ReplayedScene(const Scene& scene, int64_t frames, Replay& replay)
      : name_(scene.path), frames_(frames), source_(open_quietly(scene.frames, 1, frames)), replay_(replay) {}

  std::optional<Frame> next() override {
    const Stopwatch clock;
    std::optional<Frame> frame = source_->next();
    seconds += clock.seconds();
    if (frame) replay_.note(*frame, given_++);
    if (!frame && given_ < frames_)
      throw InputError(name_, " has ", given_, " frames, but there are answers for more");
    return frame;
  }

  int64_t expected_frames() const override { return frames_; }

  double seconds = 0;

 private:
  std::string name_;
  int64_t frames_, given_ = 0;
  std::unique_ptr<FrameSource> source_;
  Replay& replay_;
};

/// Plays the trials on one scene. If the comparison is not timed, a detector run costs 1 and nothing else
/// costs anything.
void play_scene(const Model& model, const Scene& scene, const CompareOptions& options, double share,
                Comparison& comparison) {
  const Timeline stored = detect_every_frame(
      model, scene, {options.detect, options.frames, options.answers, options.progress, options.warn});
  if (const std::optional<Detection> foreign =
          options.answers.empty() ? std::nullopt : foreign_box(stored, model)) {
    throw InputError("the answers for ", scene.path.string(), " are not those of ", model.name(),
                     ", which has no class ", foreign->class_id,
                     foreign->label.empty() ? "" : " named " + foreign->label,
                     "; give the model that made them, or none");
  }
  const int64_t frames = std::ssize(stored);
  const auto replay = std::make_shared<Replay>(model, stored);
  std::vector<DetectionStream> streams;
  streams.reserve(comparison.trials.size());
  // The paper's gate works inside the model, and so cannot be replayed.
  for (const Trial& trial : comparison.trials)
    streams.push_back(stream_for(trial, trial.method == kTeem ? model : Model(replay), options.detect));
  std::vector<AgreementTally> tallies(streams.size());
  DetectorTimer timer(model, options.detect, frames);
  DetectionFilter filter(model, options.detect);
  Timeline reference;
  const std::string task = "comparing on " + scene.path.string();

  // Those that go frame by frame share one decoding.
  ReplayedScene shared(scene, frames, *replay);
  for (int64_t current = 0; const std::optional<Frame> frame = shared.next(); ++current) {
    for (size_t index = reference.size(); index < stored.size(); ++index)
      reference.push_back(filter.to_gate_scores(filter(stored[index], frame->view.size, 0)));
    if (comparison.timed) timer.see(frame->view, current);
    for (size_t index = 0; index < streams.size(); ++index) {
      if (comparison.trials[index].method != kAuto)
        tallies[index].add(streams[index](*frame).detections, reference, current);
    }
    options.progress(task, current + 1, frames);
  }
  std::vector<int64_t> replayed_runs;
  for (size_t index = 0; index < streams.size(); ++index) {
    replayed_runs.push_back(
        comparison.trials[index].method == kTeem ? 0 : streams[index].stats().detector_runs());
    if (comparison.trials[index].method != kAuto) continue;
    ReplayedScene own(scene, frames, *replay);
    replay->replayed_runs = 0;
    for (int64_t current = 0; const std::optional<DetectedFrame> next = streams[index].next(own); ++current) {
      tallies[index].add(next->result.detections, reference, current);
      options.progress(task, current + 1, frames);
    }
    replayed_runs.back() = replay->replayed_runs;
  }

  const double run = comparison.timed ? timer.median_seconds() : 1;
  comparison.frames += frames;
  comparison.every_frame_seconds +=
      (comparison.timed ? shared.seconds : 0) + run * static_cast<double>(frames);
  for (size_t index = 0; index < streams.size(); ++index) {
    Trial& trial = comparison.trials[index];
    const DetectStats& stats = streams[index].stats();
    trial.agreement += tallies[index].agreement() * share;
    trial.worst_agreement = std::min(trial.worst_agreement, tallies[index].agreement());
    trial.detector_runs += stats.detector_runs();
    trial.detector_work += stats.detector_work;
    trial.seconds += (comparison.timed ? shared.seconds + stats.seconds : 0) +
                     run * static_cast<double>(replayed_runs[index]);
  }
}

struct Closest {
  double seconds;
  Trial* trial;  ///< Null for detecting every frame.
};

/// The least time in which a baseline reaches `agreement`, between two of its settings if need be; and the
/// faster of those.
Closest closest_baseline(Comparison& comparison, double agreement) {
  const Trial every_frame{.method = {}, .agreement = 1, .seconds = comparison.every_frame_seconds};
  Closest best{every_frame.seconds, nullptr};
  const Trial* previous = &every_frame;
  for (Trial& trial : comparison.trials) {
    const Trial& slower = previous->method == trial.method ? *previous : every_frame;
    previous = &trial;
    if (!is_baseline(trial) || std::max(slower.agreement, trial.agreement) < agreement) continue;
    const double along = trial.agreement >= agreement
                             ? 1
                             : (slower.agreement - agreement) / (slower.agreement - trial.agreement);
    const double seconds = std::lerp(slower.seconds, trial.seconds, along);
    if (seconds < best.seconds) best = {seconds, &trial};
  }
  return best;
}

/// Scene by scene in turn, so that a machine whose speed drifts treats the trials alike.
void rerun(const std::vector<Trial*>& trials, const Model& model, const std::vector<Scene>& scenes,
           const CompareOptions& options) {
  for (const Scene& scene : scenes) {
    for (Trial* trial : trials) {
      const Stopwatch clock;
      const auto source = open_quietly(scene.frames, options.detect.threads, options.frames);
      stream_for(*trial, model, options.detect).run(*source, [&](const FrameResult& result) {
        options.progress(concat("running ", trial->method, " on ", scene.path.string()), result.frame + 1,
                         source->expected_frames());
      });
      trial->rerun_seconds = trial->rerun_seconds.value_or(0) + clock.seconds();
    }
  }
}

Comparison run_trials(const Model& model, const std::vector<std::filesystem::path>& videos,
                      const CompareOptions& options, bool timed) {
  checked<int64_t>("the frame count", options.frames, 0, INT64_MAX);
  Comparison comparison{.trials = plan_trials(model, options), .timed = timed};
  // Bad options must not wait for the detector.
  for (const Trial& trial : comparison.trials) stream_for(trial, model, options.detect);
  const std::vector<Scene> scenes = distinct_scenes(videos);
  if (scenes.empty()) throw InputError("there is no video to compare on");
  if (!options.answers.empty()) check_stored_names(scenes);
  for (const Scene& scene : scenes)
    play_scene(model, scene, options, 1 / static_cast<double>(scenes.size()), comparison);

  for (Trial& trial : comparison.trials) trial.speed_up = comparison.every_frame_seconds / trial.seconds;
  const auto ours = std::ranges::find_if(comparison.trials, [&](const Trial& trial) {
    return trial.method == kAuto && trial.setting == options.detect.agreement;
  });
  if (ours == comparison.trials.end()) return comparison;
  const Closest baseline = closest_baseline(comparison, ours->agreement);
  if (std::ranges::any_of(comparison.trials, is_baseline)) comparison.lead = baseline.seconds / ours->seconds;
  std::vector<Trial*> finalists{&*ours};
  if (baseline.trial != nullptr) finalists.push_back(baseline.trial);
  if (options.rerun) rerun(finalists, model, scenes, options);
  return comparison;
}

}  // namespace

Comparison compare(const Model& model, const std::vector<std::filesystem::path>& videos,
                   const CompareOptions& options) {
  return run_trials(model, videos, options, true);
}

Comparison compare(const std::vector<std::filesystem::path>& videos, const CompareOptions& options) {
  if (options.answers.empty()) throw InputError("a comparison needs a model, or its stored answers");
  if (options.rerun) throw InputError("a rerun needs the model that made the answers");
  if (!options.detect.min_score)
    throw InputError(
        "without their model, answers need a minimum score: 0.7 is usual for DETR, and 0.25 for YOLO");
  CompareOptions untimed = options;
  untimed.detect.size = 0;
  const Model absent = function_model([](const FrameView&) { return std::vector<Detection>{}; },
                                      {.name = "a folder of answers"});
  Comparison comparison = run_trials(absent, videos, untimed, false);
  comparison.every_frame_seconds = 0;
  for (Trial& trial : comparison.trials) trial.seconds = 0;
  return comparison;
}

}  // namespace offramp
