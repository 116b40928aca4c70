#include "streams/live/camera.h"

#include <utility>

#include "streams/stream_method.h"

namespace offramp {

Camera::Camera(const std::string& source, std::string name, DetectionStream stream, DetectorTurns& turns,
               const CameraOptions& options, Listener listener)
    : stream_(std::move(stream)),
      turns_(turns),

      listener_(std::move(listener)),
      stats_{std::move(name)},
      feed_(source, options, listener_),
      worker_([this](const std::stop_token& stop) {
        listener_.prepare();
        try {
          work(stop);
          listener_.ended(nullptr);
        } catch (...) {
          listener_.ended(std::current_exception());
        }
      }) {}

std::optional<FrameResult> Camera::answer(const Arrival& arrival, const std::stop_token& stop) {
  // Lag is then at most this and one run of the detector.
  constexpr double kPatienceSeconds = 0.25;
  constexpr double kNoticeSeconds = 1;
  const auto give_up = [&] {
    return stop.stop_requested() ||
           (arrival.is_live && arrival.age.seconds() > kPatienceSeconds && feed_.has_newer());
  };
  return stream_.answer_in_turn(
      arrival.frame,
      [&](double staleness, const std::function<void()>& run) {
        if (!wanting_) wanting_.emplace();
        const bool ran = turns_.take({staleness, *wanting_}, run, give_up);
        if (ran) wanting_.reset();
        return ran;
      },
      arrival.is_live ? kNoticeSeconds : 0);
}

void Camera::work(const std::stop_token& stop) {
  int64_t next_number = 0;
  int64_t dropped_before = 0;
  double gap = 0;
  while (const std::optional<Arrival> arrival = feed_.next(stop)) {
    if (arrival->gap > 0) stream_.forget_scene();
    gap += arrival->gap;
    std::optional<FrameResult> result = answer(*arrival, stop);
    if (stop.stop_requested()) return;
    const int64_t missed = arrival->is_live ? arrival->frame.number - next_number + (result ? 0 : 1) : 0;
    next_number = arrival->frame.number + 1;
    dropped_before += missed;
    {
      const std::lock_guard lock(mutex_);
      stats_.detection = stream_.stats();
      stats_.dropped += result ? 0 : 1;
    }
    if (!result) continue;
    if (arrival->is_last) add_left(*result, stream_.finish());
    if (arrival->is_live) result->live = {0, std::exchange(dropped_before, 0), std::exchange(gap, 0)};
    listener_.deliver({stats_.source, arrival->frame, std::move(*result)}, arrival->age, stop);
  }
}

void Camera::note_lag(double seconds) {
  const std::lock_guard lock(mutex_);
  stats_.lag = seconds;
  stats_.worst_lag = std::max(stats_.worst_lag, seconds);
}

CameraStats Camera::stats() const {
  const std::lock_guard lock(mutex_);
  CameraStats stats = stats_;
  feed_.describe(stats);
  return stats;
}

void Camera::stop() {
  feed_.stop();
  worker_.request_stop();
}

}  // namespace offramp
