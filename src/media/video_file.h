#pragma once

#include <filesystem>

#include "media/display_transform.h"
#include "media/live_input.h"
#include "media/video_decoder.h"
#include "offramp/progress.h"

namespace offramp {

/// The frames of anything that FFmpeg reads, decoded on demand. It reads past damage and says where it was.
class VideoFile : public FrameSource {
 public:
  /// `kind` is "video" or "picture", for messages.
  VideoFile(const std::filesystem::path& path, const char* kind, int threads, Warn warn);
  /// An address or a device. When its connection fails, `next` throws `InputError`.
  VideoFile(const LiveAddress& address, int threads, Warn warn);

  /// An address may also be that of a recording. Live frames that had to be left out keep their numbers.
  bool is_live() const { return is_live_; }
  /// Otherwise the frames' times are made up.
  bool has_clock() const { return !live_input_ || live_input_->has_clock(); }

  std::optional<Frame> next() override;
  int64_t expected_frames() const override { return expected_frames_; }

 private:
  struct Close {
    void operator()(AVFormatContext* format) const { avformat_close_input(&format); }
  };

  void open_container(const std::filesystem::path& path);
  void find_video();
  void open_decoder(int threads);
  int read_packet();
  /// Null at the end.
  const AVPacket* next_video_packet();
  double seconds(int64_t timestamp) const;
  Frame to_frame(ffmpeg::Owned<AVFrame> decoded);
  void report_damage(double time);
  void finish();
  [[noreturn]] void refuse(const std::string& cause) const;

  std::string name_;
  const char* kind_;
  Warn warn_;
  std::unique_ptr<LiveInput> live_input_;
  bool is_live_ = false;
  std::unique_ptr<AVFormatContext, Close> format_;
  AVStream* stream_ = nullptr;
  std::optional<VideoDecoder> decoder_;
  ffmpeg::Owned<AVPacket> packet_;
  DisplayTransform display_;
  int64_t expected_frames_ = 0;
  double frame_interval_ = 0;

  int64_t frames_ = 0;
  double time_ = 0;        // Of the last frame.
  double read_until_ = 0;  // The latest end of a packet of any stream.
  std::optional<double> damaged_at_;
  int read_error_ = 0;
  bool drained_ = false;
  bool finished_ = false;
};

}  // namespace offramp
