#include "gate/open_span.h"

namespace offramp {

OpenSpan::OpenSpan(MotionFrame first, const TinyTeem* exit, const Mask& mask, Observer observer)
    : exit_(exit),
      observer_(std::move(observer)),
      watched_(mask.cells(first)),
      view_(first),
      statistics_(watched_.rows(), watched_.cols()) {
  slots_.push_back({view_.change_in(first, watched_)});
  frames_.push(std::move(first));
}

FrameEvidence OpenSpan::evidence(int64_t frame) {
  return {frames_[frame], slot(frame).change, tracker_, frames_, statistics_, watched_};
}

void OpenSpan::judge(int64_t frame, const FrameEvidence& evidence) {
  if (observer_) observer_(evidence);
  slot(frame).forecast = forecast(evidence, exit_);
}

void OpenSpan::push(MotionFrame frame) {
  const double seconds = frame.time - frames_.last().time;
  slots_.push_back({view_.change_in(frame, watched_)});
  frames_.push(std::move(frame));
  const FrameEvidence seen = evidence(last());
  judge(last(), seen);
  statistics_.see_frame(seen.maps, seconds);
}

void OpenSpan::update_view(SeenView& view, const DetectorRun& run) const {
  const MotionFrame& frame = frames_[run.frame];
  std::vector<Box> vacated;
  for (const Track& track : settled_tracker_.tracks()) {
    Sighting& last = track.last_hit();
    if (!run.regions.empty() && run.covers(last.forward->at(frames_, run.frame).box, frame.bounds))
      vacated.push_back(last.box_in(frame).grown(1.3F));
  }
  view.update(frame, run.regions, vacated);
}

void OpenSpan::add_run(int64_t frame, const std::vector<Box>& regions, std::vector<Finding> findings,
                       Audit& audit, int64_t& next_serial) {
  const MotionFrame& seen = frames_[frame];
  DetectorRun run{frame, seen.time, {}, sightings_of(std::move(findings), seen, next_serial)};
  for (const Box& region : regions) run.regions.push_back(seen.shrunk(region));
  if (!tracker_.runs().empty()) {
    const std::vector<Box> news = audit.check(slot(frame).forecast, run, tracker_, seen.bounds);
    // What a change of light did to the picture will not be harmless the next time.
    constexpr float kMostRelit = 0.2F;
    if (std::abs(seen.exposure - view_.exposure()) < kMostRelit)
      statistics_.see_run(evidence(frame).maps, run, news);
  }
  SeenView view = view_;
  update_view(view, run);
  runs_.insert(std::ranges::upper_bound(runs_, frame, {}, &DetectorRun::frame), std::move(run));

  // The new run may join or part what the later ones had found.
  tracker_ = settled_tracker_;
  for (const DetectorRun& each : runs_) tracker_.take(each, frames_);
  for (int64_t index = first(); index <= last(); ++index) {
    const std::vector<Doubt>& doubts = slot(index).forecast.doubts;
    if (index == frame || std::ranges::count(doubts, kSpots, &Doubt::subject) > 0)
      slot(index).change.lower_to(view.change_in(frames_[index], watched_));
    judge(index, evidence(index));
  }
}

std::vector<int64_t> OpenSpan::settle(int64_t frame) {
  for (const DetectorRun& run : runs_) update_view(view_, run);
  runs_.clear();
  std::vector<int64_t> ended = tracker_.settle(frames_, frame);
  settled_tracker_ = tracker_;
  slots_.erase(slots_.begin(), slots_.begin() + (frame + 1 - first()));
  frames_.drop_before(frame);
  return ended;
}

}  // namespace offramp
