#include "gate/scheduler.h"

#include <numbers>
#include <ranges>

namespace offramp {
namespace {

/// With a look-ahead, a run on the newest frame waits until it would gain this many times its price, since
/// the frames before it can then be filled in from both sides.
constexpr float kPatience = 6;
/// The price of that run then counts for this share, since it mends those frames too.
constexpr double kKeyPrice = 0.3;
/// The training footage has few objects so small that they are only a speck here, but other detectors find
/// them. So a speck that lasts these seconds gets a run, whatever the forecast.
constexpr double kSpeckSeconds = 0.1;
/// A run between two others mends this share of the frames around it.
constexpr float kBetweenShare = 0.5F;
/// A run on the newest frame mends this share of the frames since the last, up to about `kAheadFrames`, and
/// then `kAheadTail` of each further one.
constexpr float kAheadShare = 0.9F, kAheadFrames = 24, kAheadTail = 0.03F;
/// A newcomer, and any other mistake, would last at least this many frames, however recent the last run.
constexpr double kNewcomerFrames = 8, kLeastFrames = 2.5;
/// The share of a doubt that a crop settles, for a box at the minimum score, and its growth with the
/// strength.
constexpr float kFidelity = 0.7F, kFidelitySlope = 1.5F;
/// The share of its price that a whole run gets back for putting off the one that the age limit calls for.
constexpr float kAgeCredit = 0.7F;

/// Over how many frames a run would mend a doubt's loss.
double frames_mended(const Doubt& doubt) {
  const Gap& gap = doubt.gap;
  const double since = gap.frames_since, until = gap.frames_until;
  if (since == 0) return 0;
  if (gap.has_future()) return 1 + kBetweenShare * (2 * since * until / (since + until) - 1);
  // A loss that has built up would go on for as long again. Part of it is the detector's own flicker.
  return std::max(kAheadShare * since / (1 + since / kAheadFrames) + kAheadTail * since,
                  doubt.subject == kSpots ? kNewcomerFrames : kLeastFrames);
}

/// How far a run on regions can be trusted with an object. A detector that is unsure of it in the whole frame
/// leans on the rest of the scene, and often says something else of a crop.
double crop_fidelity(float strength) {
  return std::clamp(kFidelity + (strength - kUsualMinScore) * kFidelitySlope, 0.2F, 1.0F);
}

/// Gaps that follow the golden ratio fall in step with nothing that repeats in a stream.
int64_t audit_gap(int64_t frame) {
  constexpr double kMeanFrames = 200;
  return static_cast<int64_t>(kMeanFrames *
                              (0.5 + std::fmod(static_cast<double>(frame + 1) * std::numbers::phi, 1)));
}

}  // namespace

DetectorScheduler::DetectorScheduler(SchedulerOptions options)
    : options_(std::move(options)), audit_(options_.agreement, options_.entropy_threshold) {}

bool DetectorScheduler::is_due(double notice) const {
  if (!last_whole_ || audit_.price() == 0) return true;
  const MotionFrame& newest = span_->frame(span_->last());
  return newest.time - last_whole_->time >= std::max(options_.max_age - notice, options_.max_age / 2) ||
         newest.index - last_whole_->frame >= audit_gap(last_whole_->frame);
}

bool DetectorScheduler::has_usable_boxes(int64_t frame) const {
  return last_whole_ && span_->frame(frame).time - last_whole_->time < options_.max_age;
}

double DetectorScheduler::staleness(int64_t frame) const {
  double loss = last_whole_ ? 0 : 1;
  for (const Doubt& doubt : span_->slot(frame).forecast.doubts) loss += audit_.loss(doubt);
  return std::min(loss, 1.0);
}

RunPlan DetectorScheduler::plan(int64_t frame, double price, double to_beat) const {
  const MotionFrame& small = span_->frame(frame);
  const bool is_newest = frame == span_->last();
  double whole_gain =
      is_newest ? audit_.price() * kAgeCredit * (small.time - last_whole_->time) / options_.max_age : 0;
  std::vector<Stake> stakes;
  const std::vector<Doubt>& doubts = span_->slot(frame).forecast.doubts;
  for (const Doubt& doubt : doubts) {
    const double loss = audit_.loss(doubt),
                 fidelity = doubt.subject == kWholeFrame ? 0 : crop_fidelity(doubt.strength);
    const double gain = loss * frames_mended(doubt);
    whole_gain += gain * (1 - fidelity);
    const bool is_speck = doubt.is_untried && speck_seconds_ >= kSpeckSeconds;
    const double least_gain = !is_newest                                     ? 0
                              : is_speck || doubt.urgency == Urgency::always ? price
                              : doubt.urgency == Urgency::if_it_matters      ? audit_.loss(BoxCounts{1, 1, 1})
                                                                             : 0;
    if (const double stake = std::max(gain * fidelity, 1.01 * least_gain); stake > 0)
      stakes.push_back({small.enlarged(doubt.box), stake});
  }
  return planner_->plan(std::move(stakes), whole_gain, price, to_beat);
}

bool DetectorScheduler::run(int64_t frame, std::vector<Box> regions, const Detector& detector) {
  const MotionFrame& small = span_->frame(frame);
  const Forecast& forecast = span_->slot(frame).forecast;
  // Part of a known object, which reaches into a region that was not meant for it.
  const auto is_known_part = [&](const Box& part) {
    return std::ranges::any_of(forecast.doubts, [&](const Doubt& doubt) {
      const Box box = small.enlarged(doubt.box.intersection(small.bounds));
      return doubt.subject == kTracks && share_in(part, box.grown(1.2F)) > 0.6F &&
             std::ranges::none_of(regions, [&](const Box& region) { return share_in(box, region) > 0.95F; });
    });
  };
  double share = 0;
  for (bool may_widen = true;; may_widen = false) {
    std::optional<std::vector<Finding>> findings =
        detector.run(frame, regions, has_usable_boxes(frame) ? staleness(frame) : 1);
    if (!findings) return false;
    share += regions.empty() ? 1 : planner_->share(regions);
    std::vector<Box> cut;
    std::erase_if(*findings, [&](const Finding& finding) {
      const Box& box = finding.detection.box;
      if (regions.empty() || !planner_->is_cut(box, regions)) return false;
      if (finding.is_clear() && !is_known_part(box)) cut.push_back(box);
      return true;
    });
    if (!cut.empty()) {
      regions = may_widen ? planner_->widened(std::move(regions), cut) : std::vector<Box>{};
      continue;
    }
    span_->add_run(frame, regions, std::move(*findings), audit_, next_serial_);
    break;
  }
  span_->slot(frame).share = share;
  span_->slot(frame).is_whole = regions.empty();
  if (regions.empty() && (!last_whole_ || frame > last_whole_->frame)) last_whole_ = {frame, small.time};
  if (frame == span_->last()) speck_seconds_ = 0;
  return true;
}

void DetectorScheduler::refine(const Detector& detector) {
  while (last_whole_ && planner_) {
    RunPlan best;
    int64_t chosen = -1;
    for (int64_t frame = span_->first(); frame <= span_->last(); ++frame) {
      if (span_->slot(frame).share) continue;
      if (RunPlan candidate = plan(frame, audit_.price(), best.benefit); candidate.benefit > best.benefit) {
        best = std::move(candidate);
        chosen = frame;
      }
    }
    if (chosen < 0 || !run(chosen, std::move(best.regions), detector)) return;
  }
}

void DetectorScheduler::settle(int64_t last, Exit unseen) {
  for (int64_t index = span_->first(); index <= last; ++index) {
    OpenSpan::Slot& slot = span_->slot(index);
    const MotionFrame& frame = span_->frame(index);
    const Exit exit = !slot.share      ? unseen
                      : !slot.is_whole ? Exit::regions
                      : slot.is_audit  ? Exit::audited
                                       : Exit::whole;
    if (exit == Exit::dropped) {
      slot.forecast.guesses.clear();
    } else {
      audit_.settle(slot.forecast);
    }
    ids_.expect(slot.forecast.guesses, span_->tracker());
    settled_.push_back({index, frame.time, static_cast<float>(frame.factor), frame.enlarged(frame.bounds),
                        std::move(slot.forecast.guesses), exit, slot.share.value_or(0)});
  }
  for (const int64_t track : span_->settle(last)) ids_.end(track);
}

void DetectorScheduler::finish(const Detector& detector) {
  refine(detector);
  end_scene();
}

void DetectorScheduler::end_scene() {
  if (span_) {
    if (!span_->empty()) settle(span_->last(), lookahead_.frames > 0 ? Exit::skipped : Exit::dropped);
    for (const Track& track : span_->tracker().tracks()) ids_.end(track.key());
  }
  is_interrupted_ = false;
  span_.reset();
  planner_.reset();
  last_whole_.reset();
  first_held_frame_ = next_frame_;
}

void DetectorScheduler::start_scene(MotionFrame frame, const Detector& detector) {
  std::exception_ptr failure;
  try {
    refine(detector);
  } catch (...) {
    failure = std::current_exception();  // The new frame must not be lost to the old scene's failure.
  }
  end_scene();
  span_.emplace(std::move(frame), options_.exit.get(), options_.mask, options_.observer);
  ++next_frame_;
  is_interrupted_ = true;
  if (failure) std::rethrow_exception(failure);
}

void DetectorScheduler::continue_scene(MotionFrame frame) {
  const double seconds = frame.time - span_->frame(frame.index - 1).time;
  span_->push(std::move(frame));
  const Forecast& forecast = span_->slot(next_frame_++).forecast;
  audit_.expect(forecast.census);
  speck_seconds_ = std::ranges::any_of(forecast.doubts, &Doubt::is_untried) ? speck_seconds_ + seconds : 0;
}

bool DetectorScheduler::run_on_newest(const Detector& detector, bool looks_ahead) {
  const int64_t newest = span_->last();
  const bool is_forced = is_due(detector.notice);
  const bool pays =
      last_whole_ && planner_ && plan(newest, audit_.price() * (looks_ahead ? kPatience : 1)).benefit > 0;
  if (!is_forced && !pays) return false;
  const bool is_audit = staleness(newest) < 1 - options_.agreement;
  const double price = audit_.price() * (looks_ahead ? kKeyPrice : 1);
  if (!run(newest, is_forced ? std::vector<Box>{} : plan(newest, price).regions, detector)) {
    settle(newest, has_usable_boxes(newest) ? Exit::deferred : Exit::dropped);
    return true;
  }
  span_->slot(newest).is_audit = is_audit;

  refine(detector);
  settle(newest);
  return true;
}

void DetectorScheduler::make_room(const Detector& detector) {
  // What has only just begun can wait for a later run.
  const int64_t newest = span_->last(), middle = (span_->first() + newest) / 2;
  const auto is_calm = [&](int64_t frame) { return plan(frame, audit_.price()).benefit <= 0; };
  if (std::ranges::all_of(std::views::iota(span_->first(), middle + 1), is_calm)) {
    settle(middle);
    return;
  }
  if (RunPlan key = plan(newest, audit_.price() * kKeyPrice); key.benefit > 0)
    run(newest, std::move(key.regions), detector);
  refine(detector);
  settle(newest);
}

void DetectorScheduler::push(SmallFrame small, double time, const Detector& detector,
                             const Lookahead& lookahead) {
  // A frame whose run threw has had its error in place of a result.
  if (is_interrupted_) settle(span_->last(), Exit::dropped);
  lookahead_ = lookahead;
  if (!span_) background_.forget_scene();
  MotionFrame frame = background_.see(std::move(small), time, objects_);
  frame.index = next_frame_;
  if (frame.starts_scene) {
    start_scene(std::move(frame), detector);
  } else {
    continue_scene(std::move(frame));
  }
  resume(detector);
}

void DetectorScheduler::resume(const Detector& detector) {
  is_interrupted_ = true;
  const int64_t newest = span_->last();
  const MotionFrame& frame = span_->frame(newest);
  // Not for the first frame: a model may need time to work its grid out, and a photo has no use for it.
  if (!planner_ && !frame.starts_scene) planner_.emplace(detector.grid(newest), frame.enlarged(frame.bounds));
  const bool looks_ahead = lookahead_.frames > 0;
  const auto may_wait = [&, time = frame.time](int64_t index, double then) {
    return newest - index < lookahead_.frames && time - then < lookahead_.seconds;
  };
  if (span_->has_runs()) {  // It was interrupted between them.
    refine(detector);
    settle(newest);
  } else if (!run_on_newest(detector, looks_ahead) &&
             !may_wait(span_->first(), span_->frame(span_->first()).time)) {
    if (looks_ahead) {
      make_room(detector);
    } else {
      settle(newest);
    }
  }
  is_interrupted_ = false;
  objects_ = (span_->empty() ? settled_.back().guesses : span_->slot(newest).forecast.guesses) |
             std::views::transform(&Guess::box) | std::ranges::to<std::vector>();
  for (const Settled& waiting : settled_) {
    if (may_wait(waiting.frame, waiting.time)) break;
    first_held_frame_ = std::max(first_held_frame_, waiting.frame + 1);
  }
}

std::optional<DetectorScheduler::Result> DetectorScheduler::pop() {
  if (settled_.empty() || settled_.front().frame >= first_held_frame_) return std::nullopt;
  const Settled first = std::move(settled_.front());
  settled_.pop_front();
  // Nobody hears of a dropped frame, so it must not take the news of tracks that have left.
  return Result{first.exit == Exit::dropped
                    ? TrackedBoxes{}
                    : ids_.report(first.guesses, first.time, first.scale, first.bounds),
                first.frame, first.exit, first.share};
}

}  // namespace offramp
