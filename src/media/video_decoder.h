#pragma once

#include <deque>
#include <functional>
#include <set>

#include "media/ffmpeg.h"

namespace offramp {

/// FFmpeg's decoder, on frame threads for as long as the stream is sound. Those report damage late or not at
/// all, so at its first sign a plain decoder takes over from the last key frame. No frame is lost or
/// repeated.
class VideoDecoder {
 public:
  /// Gives the next packet, or null at the end of the stream.
  using ReadPacket = std::function<const AVPacket*()>;
  /// Hears of a packet that cannot be decoded, or with null, of a frame.
  using Damaged = std::function<void(const AVPacket* packet)>;

  /// A live stream gets no frame threads, since each holds a frame back. Throws `InputError`.
  VideoDecoder(const AVStream& stream, int threads, bool is_live);

  /// Null at the end.
  ffmpeg::Owned<AVFrame> next(const ReadPacket& read, const Damaged& damaged);

 private:
  void open(int thread_type);
  void feed(const ReadPacket& read, const Damaged& damaged);
  /// Returns false for a frame that was given before the plain decoder took over.
  bool note_frame(const AVFrame& frame);
  void take_over();

  const AVStream& stream_;
  int threads_;
  ffmpeg::Owned<AVCodecContext> context_;
  bool on_frame_threads_ = false, draining_ = false;
  int failures_at_end_ = 0;

  // Packets are numbered as they are read.
  int64_t next_number_ = 0;
  std::deque<ffmpeg::Owned<AVPacket>>
      kept_;  ///< From the last key frame that was given, or what is left to repeat.
  int64_t kept_bytes_ = 0;
  std::set<int64_t> given_;  ///< Those of them whose frames have been.
};

}  // namespace offramp
