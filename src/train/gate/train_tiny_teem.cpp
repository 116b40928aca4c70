#include "train/gate/train_tiny_teem.h"

#include <atomic>
#include <utility>

#include "base/parallel.h"
#include "eval/detection_cache.h"
#include "gate/stored_tiny_teem.h"
#include "offramp/error.h"
#include "streams/detection_filter.h"
#include "train/gate/scene_split.h"
#include "train/gate/tiny_teem_fit.h"

namespace offramp {
namespace {

using Exit = std::shared_ptr<const TinyTeem>;

/// Some consecutive frames of a scene. They are decoded when needed, so that few are in memory at once.
struct Stretch {
  std::string name;
  std::filesystem::path video;
  int64_t first;  ///< Counted among the readable frames, as the boxes are.
  Timeline boxes;

  /// It ends early if the frame size changes.
  Footage load(const std::function<void()>& pause) const {
    Footage footage;
    const auto source = open_quietly(video, 1, first + std::ssize(boxes));
    std::optional<Size> size;
    for (int64_t index = 0; const std::optional<Frame> frame = source->next(); ++index) {
      pause();
      if (index < first) continue;
      if (std::exchange(size, frame->view.size).value_or(frame->view.size) != frame->view.size) break;
      footage.frames.emplace_back(frame->view);
      footage.times.push_back(frame->time);
    }
    if (footage.frames.empty()) throw InputError(name, " has fewer frames than there are answers for");
    footage.boxes.assign(boxes.begin(), boxes.begin() + std::ssize(footage.frames));
    return footage;
  }
};

std::vector<Stretch> stretches_of(const Model& model, const std::vector<Scene>& scenes,
                                  const TrainGateOptions& options) {
  const ReferenceOptions wanted{detect_options(options), options.consecutive_frames, options.answers,
                                options.progress, options.warn};
  std::vector<Stretch> stretches;
  for (const Scene& scene : scenes) {
    Timeline timeline = detect_every_frame(model, scene, wanted);
    // Another detector's boxes go by their own labels.
    const Model source = foreign_box(timeline, model)
                             ? function_model([](const FrameView&) { return std::vector<Detection>{}; },
                                              {.usual_min_score = model.info().usual_min_score})
                             : model;
    DetectionFilter filter(source, wanted.detect);
    const std::optional<Frame> first = open_quietly(scene.frames, 1, 1)->next();
    for (std::vector<Detection>& boxes : timeline)
      boxes = filter.to_gate_scores(
          filter(std::move(boxes), first ? first->view.size : Size{kMaxSide, kMaxSide}, 0));
    const Stretch& added = stretches.emplace_back(scene.path.string(), scene.frames, 0, std::move(timeline));
    check_usable_frames(added.name, added.boxes.size());
  }
  return stretches;
}

/// Gives each stretch to a core. Only the calling thread reports, and if that cancels, the others stop too.
void for_each_footage(
    const std::string& task, const std::vector<Stretch>& stretches, const Progress& progress,
    const std::function<void(size_t, const Footage&, const std::function<void()>& pause)>& work) {
  std::atomic<int64_t> done = 0;
  std::atomic<bool> cancelled = false;
  std::exception_ptr cancellation;
  const auto pause = [&] {
    if (cancelled) throw Cancelled();
    if (omp_get_thread_num() != 0) return;
    try {
      progress(task, done, std::ssize(stretches));
    } catch (...) {
      cancellation = std::current_exception();
      cancelled = true;
      throw;
    }
  };
  try {
    parallel_tasks(std::ssize(stretches), [&](int64_t index) {
      work(index, stretches[index].load(pause), pause);
      ++done;
    });
  } catch (...) {
    std::rethrow_exception(cancellation ? cancellation : std::current_exception());
  }
}

/// Each round plays the latest exit, so that the next one learns from the states that a gate really gets
/// into.
Exit fit_in_rounds(const std::vector<Stretch>& stretches, const Exit& start,
                   const TrainGateOptions& options) {
  const int rounds = start ? 2 : 4;
  Exit exit = start;
  std::vector<Examples> examples(stretches.size());
  for (int round = 0; round < rounds; ++round) {
    const std::string task = concat("training ", TinyTeem::kName, ", round ", round + 1, " of ", rounds);
    for_each_footage(task, stretches, options.progress,
                     [&](size_t index, const Footage& footage, const auto& pause) {
                       roll_out(footage, exit, (options.seed * rounds + round) * stretches.size() + index,
                                pause, examples[index]);
                     });
    const bool at_random = !exit;
    exit = std::make_shared<TinyTeem>(
        fit_tiny_teem(examples, start.get(), options.seed, [&] { options.progress(task, 0, 0); }));
    if (at_random) examples.assign(stretches.size(), {});
  }
  return exit;
}

GateScore::Result score(const Footage& footage, const Exit& exit, const std::function<void()>& pause) {
  DetectorScheduler scheduler({exit, kDefaultGateAgreement});
  AgreementTally tally;
  double runs = 0;
  const auto frame_at = [&](int index) {
    pause();
    return footage.frames[index];
  };
  play({frame_at, footage.times, footage.boxes, {kDefaultLookahead, INT64_MAX}}, scheduler,
       [&](const DetectorScheduler::Result& result) {
         runs += result.share;
         tally.add(result.detections, footage.boxes, result.frame);
       });
  return {tally.agreement(), static_cast<double>(footage.frames.size()) / runs};
}

}  // namespace

std::pair<std::shared_ptr<const TinyTeem>, std::vector<GateScore>> train_tiny_teem(
    const Model& model, const std::vector<Scene>& training, const std::vector<Scene>& held_out,
    const TrainGateOptions& options) {
  std::vector<Stretch> seen = stretches_of(model, training, options);
  std::vector<Stretch> unseen = stretches_of(model, held_out, options);
  std::vector<Stretch> all = seen;
  all.insert(all.end(), unseen.begin(), unseen.end());
  if (unseen.empty()) {
    Timeline& boxes = seen[0].boxes;
    const int64_t first = held_out_start(std::ssize(boxes));
    unseen.push_back(
        {held_out_name(seen[0].name), seen[0].video, first, {boxes.begin() + first, boxes.end()}});
    boxes.resize(first);
  }
  const Exit before = tiny_teem_of(model.info());
  const Exit start = options.fresh ? nullptr : before;
  Exit exit = fit_in_rounds(seen, start, options);
  std::vector<GateScore> scores(unseen.size());
  for_each_footage(concat("scoring ", TinyTeem::kName), unseen, options.progress,
                   [&](size_t index, const Footage& footage, const auto& pause) {
                     scores[index] = {unseen[index].name, score(footage, before, pause),
                                      score(footage, exit, pause)};
                   });
  if (options.hold_out.empty()) exit = fit_in_rounds(all, start, options);
  return {exit, scores};
}

}  // namespace offramp
