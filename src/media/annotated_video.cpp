#include "media/annotated_video.h"

extern "C" {

#include <libavutil/opt.h>
}

#include <cmath>

#include "base/files.h"
#include "base/threads.h"
#include "media/painter.h"
#include "offramp/error.h"

namespace offramp {
namespace {

constexpr AVRational kTimeBase{1, 60000};

class AnnotatedVideo : public ResultWriter {
 public:
  AnnotatedVideo(const fs::path& path, int threads)
      : name_(path.string()),
        file_(path),
        threads_(resolve_threads(threads)),
        packet_(ffmpeg::own(av_packet_alloc())) {}

  void write(const std::string& /*source*/, const FrameView& view, const FrameResult& result) override {
    if (!painter_) start({view.size.width + view.size.width % 2, view.size.height + view.size.height % 2});
    const ffmpeg::Owned<AVFrame> frame = painter_->paint(view, result);
    const int64_t stamp = std::llround(result.time / av_q2d(kTimeBase));
    if (last_stamp_ >= 0 && result.time > last_time_) {
      interval_ = std::clamp<int64_t>(stamp - std::llround(last_time_ / av_q2d(kTimeBase)), 1, INT32_MAX / 2);
    }
    frame->pts = last_stamp_ = last_stamp_ < 0 ? std::max<int64_t>(stamp, 0) : last_stamp_ + interval_;
    last_time_ = result.time;
    encode(frame.get());
  }

  void finish() override {
    if (close()) file_.commit();
  }

  fs::path set_aside() override try {
    return close() ? file_.keep() : fs::path();
  } catch (const WriteError&) {
    return {};  // Without its index the video cannot be played.
  }

  bool names_sources() const override { return false; }

 private:
  struct Close {
    void operator()(AVFormatContext* format) const {
      avio_closep(&format->pb);
      avformat_free_context(format);
    }
  };

  void check(int status) const {
    if (status < 0) throw WriteError("cannot write ", name_, ": ", ffmpeg::error_text(status));
  }

  /// Returns whether there is a video.
  bool close() {
    if (!painter_) return false;
    encode(nullptr);
    check(av_write_trailer(format_.get()));
    check(avio_closep(&format_->pb));
    return true;
  }

  void start(Size size) {
    ffmpeg::quiet_default_log();
    const AVCodec* codec = avcodec_find_encoder(AV_CODEC_ID_H264);
    if (codec == nullptr) throw WriteError("cannot write ", name_, ": this FFmpeg has no H.264 encoder");
    encoder_ = ffmpeg::own(avcodec_alloc_context3(codec));
    encoder_->width = size.width;
    encoder_->height = size.height;
    encoder_->pix_fmt = AV_PIX_FMT_YUV420P;
    encoder_->colorspace = AVCOL_SPC_SMPTE170M;
    encoder_->time_base = kTimeBase;
    encoder_->framerate = av_d2q(kDefaultFps, 1000);  // Only a hint for the choice of level.
    encoder_->max_b_frames = 0;
    encoder_->thread_count = threads_;
    encoder_->flags |= AV_CODEC_FLAG_GLOBAL_HEADER;
    av_opt_set(encoder_->priv_data, "preset", "superfast", 0);
    check(avcodec_open2(encoder_.get(), codec, nullptr));

    AVFormatContext* format = nullptr;
    check(avformat_alloc_output_context2(&format, nullptr, "mp4", nullptr));
    format_.reset(format);
    stream_ = avformat_new_stream(format, nullptr);
    if (stream_ == nullptr) throw std::bad_alloc();
    stream_->time_base = kTimeBase;
    check(avcodec_parameters_from_context(stream_->codecpar, encoder_.get()));
    check(avio_open(&format->pb, ("file:" + file_.temporary_path().string()).c_str(), AVIO_FLAG_WRITE));
    check(avformat_write_header(format, nullptr));
    painter_.emplace(size, AV_PIX_FMT_YUV420P);
  }

  void encode(const AVFrame* frame) {
    check(avcodec_send_frame(encoder_.get(), frame));
    for (int status = 0;
         (status = avcodec_receive_packet(encoder_.get(), packet_.get())) != AVERROR(EAGAIN) &&
         status != AVERROR_EOF;) {
      check(status);
      packet_->duration = interval_;  // Only the last frame's is kept; without it players drop that frame.
      av_packet_rescale_ts(packet_.get(), kTimeBase, stream_->time_base);
      check(av_interleaved_write_frame(format_.get(), packet_.get()));
    }
  }

  std::string name_;
  AtomicFile file_;
  int threads_;
  ffmpeg::Owned<AVPacket> packet_;
  ffmpeg::Owned<AVCodecContext> encoder_;
  std::unique_ptr<AVFormatContext, Close> format_;
  AVStream* stream_ = nullptr;
  std::optional<Painter> painter_;
  // Stamps must rise even where the source's clock stands still or jumps back.
  int64_t last_stamp_ = -1;
  double last_time_ = 0;
  int64_t interval_ = std::llround(1 / kDefaultFps / av_q2d(kTimeBase));
};

}  // namespace

std::unique_ptr<ResultWriter> open_annotated_video(const fs::path& path, int threads) {
  return std::make_unique<AnnotatedVideo>(path, threads);
}

}  // namespace offramp
