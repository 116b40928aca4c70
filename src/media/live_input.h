#pragma once

#include <stop_token>

#include "base/stopwatch.h"
#include "media/ffmpeg.h"
#include "offramp/error.h"

// What FFmpeg needs to read a camera rather than a file.
namespace offramp {

struct LiveAddress {
  std::string source;
  std::stop_token stop;
};

/// People paste passwords as they are, but a `/`, `?` or `#` would end the address's host part.
/// `url` must have a scheme.
std::string with_escaped_password(const std::string& url);

/// Trying again will not help.
class SourceRefused : public InputError {
 public:
  explicit SourceRefused(const std::string& message) : InputError(message) {}
};

class LiveInput {
 public:
  explicit LiveInput(LiveAddress address) : address_(std::move(address)) {}

  /// It must not move while the result is open. Throws `InputError`.
  AVFormatContext* open();

  /// `av_read_frame`, which gives up on a silent source or when asked to stop.
  int read(AVFormatContext& format, AVPacket& packet);

  bool has_clock() const { return has_clock_; }

  /// Whether to leave out this video packet, because decoding has fallen behind the camera. It goes on again
  /// at the first key frame after it has caught up.
  bool skips(const AVPacket& packet, double time);

 private:
  LiveAddress address_;
  Stopwatch since_heard_;
  double patience_ = 0;
  // When a read last had to wait, and so was level with the camera, by our clock and by its own.
  Stopwatch since_level_;
  std::optional<double> level_time_;
  bool skipping_ = false, has_clock_ = true;
};

}  // namespace offramp
