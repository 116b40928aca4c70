#include "media/video_decoder.h"

#include <algorithm>

#include "offramp/error.h"

namespace offramp {
namespace {

// How a packet's number reaches its frame, and how a key frame is marked.
#ifdef AV_CODEC_FLAG_COPY_OPAQUE
void number(AVCodecContext& /*context*/, AVPacket& packet, int64_t value) {
  packet.opaque = reinterpret_cast<void*>(value);
}
int64_t number_of(const AVFrame& frame) { return reinterpret_cast<intptr_t>(frame.opaque); }
constexpr int kFlags = AV_CODEC_FLAG_COPY_OPAQUE;
#else
void number(AVCodecContext& context, AVPacket& /*packet*/, int64_t value) {
  context.reordered_opaque = value;
}
int64_t number_of(const AVFrame& frame) { return frame.reordered_opaque; }
constexpr int kFlags = 0;
#endif

/// The others are cheap to decode, or bring threads of their own.
bool gains_from_frame_threads(AVCodecID codec) {
  return codec == AV_CODEC_ID_H264 || codec == AV_CODEC_ID_HEVC || codec == AV_CODEC_ID_VP9;
}

}  // namespace

VideoDecoder::VideoDecoder(const AVStream& stream, int threads, bool is_live)
    : stream_(stream), threads_(threads) {
  open(threads > 1 && !is_live && gains_from_frame_threads(stream.codecpar->codec_id) ? FF_THREAD_FRAME
                                                                                      : FF_THREAD_SLICE);
}

void VideoDecoder::open(int thread_type) {
  constexpr int kMostThreads = 8;  // Each holds frames.
  const AVCodecParameters& stored = *stream_.codecpar;
  const AVCodec* codec = avcodec_find_decoder(stored.codec_id);
  if (codec == nullptr)
    throw InputError("this FFmpeg has no decoder for ", avcodec_get_name(stored.codec_id));
  context_ = ffmpeg::own(avcodec_alloc_context3(codec));
  int status = avcodec_parameters_to_context(context_.get(), &stored);
  context_->pkt_timebase = stream_.time_base;
  context_->max_pixels = kMaxPixels;
  context_->thread_count = std::min(threads_, kMostThreads);
  context_->thread_type = thread_type;
  context_->flags |= kFlags;
  on_frame_threads_ = thread_type == FF_THREAD_FRAME;
  // Otherwise H.264 conceals the damage, and its mark is lost between the threads.
  if (on_frame_threads_ && stored.codec_id == AV_CODEC_ID_H264) context_->err_recognition |= AV_EF_EXPLODE;
  if (status >= 0) status = avcodec_open2(context_.get(), codec, nullptr);
  if (status < 0) throw InputError(ffmpeg::error_text(status));
}

void VideoDecoder::take_over() {
  open(FF_THREAD_SLICE);
  draining_ = false;
}

void VideoDecoder::feed(const ReadPacket& read, const Damaged& damaged) {
  // A stream that refreshes itself bit by bit has no key frames, and would be kept whole.
  constexpr int64_t kMostKeptBytes = int64_t{64} << 20;
  const bool repeats = !on_frame_threads_ && !kept_.empty();
  const int64_t index = repeats ? next_number_ - std::ssize(kept_) : next_number_;
  ffmpeg::Owned<AVPacket> packet;
  if (repeats) {
    packet = std::move(kept_.front());
    kept_.pop_front();
  } else if (const AVPacket* const fresh = read()) {
    packet = ffmpeg::own(av_packet_clone(fresh));
    ++next_number_;
  }
  if (packet) number(*context_, *packet, index);
  draining_ = !packet;
  const bool rejected = avcodec_send_packet(context_.get(), packet.get()) < 0;
  if (!on_frame_threads_) {
    if (rejected && packet && !given_.contains(index)) damaged(packet.get());
    return;
  }
  if (packet) kept_bytes_ += kept_.emplace_back(std::move(packet))->size;
  if (rejected || kept_bytes_ > kMostKeptBytes) take_over();
}

bool VideoDecoder::note_frame(const AVFrame& frame) {
  const int64_t index = number_of(frame);
  if (!on_frame_threads_) return !given_.contains(index);
  given_.insert(index);
  const int64_t before = index - (next_number_ - std::ssize(kept_));
  if (before <= 0 || before >= std::ssize(kept_) || (kept_[before]->flags & AV_PKT_FLAG_KEY) == 0)
    return true;
  for (int64_t dropped = 0; dropped < before; ++dropped, kept_.pop_front())
    kept_bytes_ -= kept_.front()->size;
  given_.erase(given_.begin(), given_.find(index));
  return true;
}

ffmpeg::Owned<AVFrame> VideoDecoder::next(const ReadPacket& read, const Damaged& damaged) {
  constexpr int kMostFailuresAtEnd = 64;  // More than any decoder holds back.
  ffmpeg::Owned<AVFrame> frame = ffmpeg::own(av_frame_alloc());
  while (failures_at_end_ <= kMostFailuresAtEnd) {
    const int status = avcodec_receive_frame(context_.get(), frame.get());
    if (status == AVERROR_EOF) break;
    if (status >= 0) {
      if (note_frame(*frame)) return frame;
    } else if (status != AVERROR(EAGAIN) && on_frame_threads_) {
      take_over();
    } else {
      if (status != AVERROR(EAGAIN)) damaged(nullptr);
      draining_ ? static_cast<void>(++failures_at_end_) : feed(read, damaged);
    }
  }
  return nullptr;
}

}  // namespace offramp
