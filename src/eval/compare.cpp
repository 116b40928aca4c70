#include "offramp/compare.h"

#include <set>

#include "base/stopwatch.h"
#include "base/text.h"
#include "eval/baselines.h"
#include "eval/detection_cache.h"
#include "offramp/error.h"
#include "streams/model_detector.h"
#include "streams/stream_method.h"
#include "streams/teem_gate.h"
#include "track/mask.h"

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

std::vector<Trial> plan_trials(const EarlyExitModel& model, const CompareOptions& options) {
  for (const std::string& method : options.methods) {
    if (std::ranges::count(kMethods, method) == 0) {
      throw InputError("there is no method '", method, "'; expected ",
                       join({std::begin(kMethods), std::end(kMethods)}));
    }
  }
  std::vector<Trial> trials;
  for (const std::string method : kMethods) {
    const bool wanted = options.methods.empty() ? method != kTeem || !model.teem_stages().empty()
                                                : std::ranges::count(options.methods, method) > 0;
    if (!wanted) continue;
    for (const double setting : settings_of(method, options.detect)) trials.push_back({method, setting});
  }
  return trials;
}

/// The paper's gate works inside the model, and so cannot use `detector`.
DetectionStream stream_for(const Trial& trial, const Detector& detector, const EarlyExitModel& model,
                           DetectOptions options) {
  if (trial.method == kTeem) {
    options.gate = GateMode::teem;
    return DetectionStream(teem_gate(model, options));
  }
  if (trial.method == kAuto) {
    options.agreement = trial.setting;
    return DetectionStream(automatic_gate(detector, model, options));
  }
  const Baseline baseline{trial.method.starts_with("stride") ? Baseline::kStride : Baseline::kMotion,
                          trial.setting, trial.method.ends_with("tracker")};
  return baseline_stream(baseline, detector, gate_options(model, options));
}

/// Plays all trials side by side on one decoding of the scene, with the stored answers for a detector.
void play_scene(const EarlyExitModel& model, const Scene& scene, const CompareOptions& options, double share,
                Comparison& comparison) {
  constexpr int64_t kTimedRuns = 7;
  Timeline reference = answers_for(
      model, scene, {options.detect, options.frames, options.answers, options.progress, options.warn});
  int64_t current = 0;
  const Detector stored = [&](const FrameView&) { return reference[current]; };
  const Detector real = model_detector(model, options.detect);
  std::vector<DetectionStream> streams;
  streams.reserve(comparison.trials.size());
  for (const Trial& trial : comparison.trials)
    streams.push_back(stream_for(trial, stored, model, options.detect));
  std::vector<AgreementTally> tallies(streams.size());
  std::vector<float> run_seconds;
  double decoding_seconds = 0;

  const auto source = open_quietly(scene.frames, 1, std::ssize(reference));
  for (; current < std::ssize(reference); ++current) {
    const Stopwatch decoding;
    const std::optional<Frame> frame = source->next();
    decoding_seconds += decoding.seconds();
    if (!frame)
      throw InputError(scene.path.string(), " has ", current, " frames, but there are answers for more");
    if (current == 0) {
      const Mask mask(options.detect.mask);
      for (std::vector<Detection>& boxes : reference) mask.filter(boxes, frame->view.size);
      real(frame->view);  // The first run at a size also prepares for it.
    }
    if (current % (std::ssize(reference) / kTimedRuns + 1) == 0) {
      const Stopwatch run;
      real(frame->view);
      run_seconds.push_back(static_cast<float>(run.seconds()));
    }
    for (size_t index = 0; index < streams.size(); ++index)
      tallies[index].add(streams[index](*frame).detections, reference, current);
    options.progress("comparing on " + scene.path.string(), current + 1, std::ssize(reference));
  }

  const double run = median(Eigen::Map<Floats>(run_seconds.data(), 1, std::ssize(run_seconds)));
  comparison.frames += current;
  comparison.every_frame_seconds += decoding_seconds + run * static_cast<double>(current);
  for (size_t index = 0; index < streams.size(); ++index) {
    Trial& trial = comparison.trials[index];
    const DetectStats& stats = streams[index].stats();
    trial.agreement += tallies[index].agreement() * share;
    trial.worst_agreement = std::min(trial.worst_agreement, tallies[index].agreement());
    trial.detector_runs += stats.detector_runs();
    trial.seconds += decoding_seconds + stats.seconds +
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
void rerun(const std::vector<Trial*>& trials, const EarlyExitModel& model, const std::vector<Scene>& scenes,
           const CompareOptions& options) {
  for (const Scene& scene : scenes) {
    for (Trial* trial : trials) {
      const Stopwatch clock;
      const auto source = open_quietly(scene.frames, options.detect.threads, options.frames);
      stream_for(*trial, model_detector(model, options.detect), model, options.detect)
          .run(*source, [&](const FrameResult& result) {
            options.progress(concat("running ", trial->method, " on ", scene.path.string()), result.frame + 1,
                             source->expected_frames());
          });
      trial->rerun_seconds = trial->rerun_seconds.value_or(0) + clock.seconds();
    }
  }
}

}  // namespace

Comparison compare(const EarlyExitModel& model, const std::vector<std::filesystem::path>& videos,
                   const CompareOptions& options) {
  // The reference has no fainter boxes, so not even detecting every frame would agree with it.
  checked("the minimum score of a comparison", options.detect.min_score, kFaintScore, 1);
  checked<int64_t>("the frame count", options.frames, 0, INT64_MAX);
  Comparison comparison{.trials = plan_trials(model, options)};
  // Bad options must not wait for the detector.
  for (const Trial& trial : comparison.trials)
    stream_for(trial, model_detector(model, options.detect), model, options.detect);
  const std::vector<Scene> scenes = distinct_scenes(videos);
  if (scenes.empty()) throw InputError("there is no video to compare on");
  if (!options.answers.empty()) check_answer_names(scenes);
  for (const Scene& scene : scenes)
    play_scene(model, scene, options, 1 / static_cast<double>(scenes.size()), comparison);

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

}  // namespace offramp
