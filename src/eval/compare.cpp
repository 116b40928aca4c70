#include "offramp/compare.h"

#include <set>

#include "base/stopwatch.h"
#include "base/text.h"
#include "eval/baselines.h"
#include "eval/detection_cache.h"
#include "gate/error_predictor.h"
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
    DetectStats warm_up, timed;
    if (index == 0) detector_(frame, warm_up);  // The first run at a size also prepares for it.
    if (index % frames_apart_ != 0) return;
    detector_(frame, timed);
    seconds_.push_back(static_cast<float>(timed.detector_seconds));
  }

  double median_seconds() { return median(Eigen::Map<Floats>(seconds_.data(), 1, std::ssize(seconds_))); }

 private:
  static constexpr int64_t kTimedRuns = 7;
  StreamDetector detector_;
  int64_t frames_apart_;
  std::vector<float> seconds_;
};

/// Plays all trials side by side on one decoding of the scene, with the stored boxes for a detector. If the
/// comparison is not timed, a detector run costs 1 and nothing else costs anything.
void play_scene(const Model& model, const Scene& scene, const CompareOptions& options, double share,
                Comparison& comparison) {
  const Timeline stored = detect_every_frame(
      model, scene, {options.detect, options.frames, options.answers, options.progress, options.warn});
  if (const std::optional<Detection> foreign = foreign_box(stored, model)) {
    throw InputError("the answers for ", scene.path.string(), " are not those of ", model.name(),
                     ", which has no class ", foreign->class_id,
                     foreign->label.empty() ? "" : " named " + foreign->label,
                     "; give the model that made them, or none");
  }
  int64_t current = 0;
  const Model replay = function_model([&](const FrameView&) { return stored[current]; }, model.info());
  DetectOptions replayed = options.detect;
  replayed.size = 0;
  std::vector<DetectionStream> streams;
  streams.reserve(comparison.trials.size());
  // The paper's gate works inside the model, and so cannot be replayed.
  for (const Trial& trial : comparison.trials)
    streams.push_back(trial.method == kTeem ? stream_for(trial, model, options.detect)
                                            : stream_for(trial, replay, replayed));
  std::vector<AgreementTally> tallies(streams.size());
  DetectorTimer timer(model, options.detect, std::ssize(stored));
  DetectionFilter filter(model, options.detect);
  Timeline reference;
  double decoding_seconds = 0;

  const auto source = open_quietly(scene.frames, 1, std::ssize(stored));
  for (; current < std::ssize(stored); ++current) {
    const Stopwatch decoding;
    const std::optional<Frame> frame = source->next();
    decoding_seconds += decoding.seconds();
    if (!frame)
      throw InputError(scene.path.string(), " has ", current, " frames, but there are answers for more");
    for (size_t index = reference.size(); index < stored.size(); ++index)
      reference.push_back(filter.to_gate_scores(filter(stored[index], frame->view.size, 0)));
    if (comparison.timed) timer.see(frame->view, current);
    for (size_t index = 0; index < streams.size(); ++index)
      tallies[index].add(streams[index](*frame).detections, reference, current);
    options.progress("comparing on " + scene.path.string(), current + 1, std::ssize(stored));
  }

  const double run = comparison.timed ? timer.median_seconds() : 1;
  comparison.frames += current;
  comparison.every_frame_seconds +=
      (comparison.timed ? decoding_seconds : 0) + run * static_cast<double>(current);
  for (size_t index = 0; index < streams.size(); ++index) {
    Trial& trial = comparison.trials[index];
    const DetectStats& stats = streams[index].stats();
    trial.agreement += tallies[index].agreement() * share;
    trial.worst_agreement = std::min(trial.worst_agreement, tallies[index].agreement());
    trial.detector_runs += stats.detector_runs();
    trial.seconds += (comparison.timed ? decoding_seconds + stats.seconds : 0) +
                     (trial.method == kTeem ? 0 : run * static_cast<double>(stats.detector_runs()));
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
  CompareOptions untimed = options;
  untimed.detect.size = 0;
  const Model absent = function_model([](const FrameView&) { return std::vector<Detection>{}; },
                                      {.name = "a folder of answers", .usual_min_score = kUsualMinScore});
  Comparison comparison = run_trials(absent, videos, untimed, false);
  comparison.every_frame_seconds = 0;
  for (Trial& trial : comparison.trials) trial.seconds = 0;
  return comparison;
}

}  // namespace offramp
