#include "streams/live/feed.h"

#include <cmath>
#include <utility>

#include "base/text.h"
#include "media/video_file.h"
#include "offramp/media.h"

#include "streams/stream_method.h"

namespace offramp {
namespace {

constexpr size_t kRecordingDepth = 4;
constexpr size_t kLiveDepth = 32;
constexpr double kOldestFrame = 0.7;  // Seconds.
constexpr double kMostDrift = 2;
constexpr double kFirstPause = 0.25, kLongestPause = 8;

}  // namespace

Feed::Feed(std::string source, const CameraOptions& options, Listener listener)
    : source_(std::move(source)),
      options_(options),
      listener_(std::move(listener)),
      reader_([this](const std::stop_token& stop) { read(stop); }) {}

void Feed::read(const std::stop_token& stop) {
  listener_.prepare();
  try {
    if (is_live(source_)) {
      keep_connected(stop);
    } else {
      const auto recording = open_video(source_, {.threads = 1, .fps = options_.fps, .warn = listener_.warn});
      HeldSource source;
      for (std::optional<Frame> frame = source.next(*recording); frame;) {
        Arrival arrival{std::move(*frame)};
        frame = source.next(*recording);
        arrival.is_last = !frame;
        if (!push(std::move(arrival), stop)) break;
      }
      source.rethrow_failure();
    }
  } catch (const std::exception& error) {
    listener_.failed(error.what(), true);
  }
  const std::lock_guard lock(mutex_);
  ended_ = true;
  connected_ = false;
  changed_.notify_all();
}

void Feed::keep_connected(const std::stop_token& stop) {
  std::string last_cause;
  for (double pause = kFirstPause; !stop.stop_requested(); pause = std::min(2 * pause, kLongestPause)) {
    const int64_t frames_before = next_number_;
    const Stopwatch connection;
    std::string cause = without_password(source_) + " ended";
    try {
      if (read_connection(stop)) return;
    } catch (const SourceRefused& error) {
      if (next_number_ == 0) throw;
      cause = error.what();
    } catch (const InputError& error) {
      if (is_recording_ && !stop.stop_requested()) throw;  // It would start over.
      cause = error.what();
    }
    if (stop.stop_requested()) return;
    const bool was_up = next_number_ > frames_before;
    if (was_up && connection.seconds() > 2) pause = kFirstPause;
    if (next_number_ == 0 && last_cause.empty()) {
      listener_.failed(cause, false);
    } else if (was_up || cause != last_cause) {
      listener_.warn(cause + "; reconnecting");
    }
    last_cause = cause;
    std::unique_lock lock(mutex_);
    connected_ = false;
    changed_.wait_for(lock, stop, std::chrono::duration<double>(pause), [] { return false; });
  }
}

bool Feed::read_connection(const std::stop_token& stop) {
  if (next_number_ == 0 && lower_case(source_).starts_with("rtsps") && !std::exchange(has_warned_, true))
    listener_.warn(concat("FFmpeg does not check the certificate of ", without_password(source_)));
  VideoFile video(LiveAddress{source_, stop}, options_.threads, listener_.warn);
  const int64_t first_number = next_number_;
  std::optional<double> offset;  // From the connection's clock to ours.
  while (std::optional<Frame> frame = video.next()) {
    Arrival arrival{std::move(*frame), {}, video.is_live()};
    is_recording_ = !arrival.is_live;
    if (arrival.is_live) {
      const bool first = !offset;
      if (first) arrival.frame.number = 0;
      // A camera's clock may jump or drift.
      const double now = std::max(since_start_.seconds(), last_time_ + 1e-3);
      const double own = arrival.frame.time + offset.value_or(0);
      if (first || !video.has_clock() || own <= last_time_ || now - own > kMostDrift || own - now > 60)
        offset = now - arrival.frame.time;
      arrival.frame.time += *offset;
      arrival.frame.number += first_number;
      if (first && first_number > 0) {
        arrival.gap = arrival.frame.time - last_time_;
        listener_.warn(concat(without_password(source_), " is back after a gap of ",
                              std::round(arrival.gap * 10) / 10, " s"));
      }
      last_time_ = arrival.frame.time;
    }
    if (!push(std::move(arrival), stop)) return true;
  }
  return !video.is_live();
}

bool Feed::push(Arrival arrival, const std::stop_token& stop) {
  const int64_t number = arrival.frame.number;
  const int64_t end = options_.max_frames > 0 ? options_.max_frames : INT64_MAX;
  std::unique_lock lock(mutex_);
  if (arrival.is_live) dropped_ += std::min(number, end) - next_number_;
  next_number_ = number + 1;
  if (number >= end) return false;
  arrival.is_last = arrival.is_last || next_number_ == end;
  if (!std::exchange(connected_, true)) ++connections_;
  if (!arrival.is_live && !changed_.wait(lock, stop, [&] { return queue_.size() < kRecordingDepth; }))
    return false;
  queue_.push_back(std::move(arrival));
  while (queue_.size() > 1 && queue_.front().is_live &&
         (queue_.size() > kLiveDepth || queue_.front().age.seconds() > kOldestFrame)) {
    queue_[1].gap += queue_.front().gap;
    queue_.pop_front();
    ++dropped_;
  }
  changed_.notify_all();
  return next_number_ < end && !stop.stop_requested();
}

std::optional<Arrival> Feed::next(const std::stop_token& stop) {
  std::unique_lock lock(mutex_);
  changed_.wait(lock, stop, [&] { return ended_ || !queue_.empty(); });
  if (queue_.empty() || stop.stop_requested()) return std::nullopt;
  Arrival arrival = std::move(queue_.front());
  queue_.pop_front();
  changed_.notify_all();
  return arrival;
}

bool Feed::has_newer() const {
  const std::lock_guard lock(mutex_);
  return !queue_.empty();
}

void Feed::describe(CameraStats& stats) const {
  const std::lock_guard lock(mutex_);
  stats.connected = connected_;
  stats.dropped += dropped_;
  stats.reconnections = std::max<int64_t>(connections_ - 1, 0);
}

}  // namespace offramp
