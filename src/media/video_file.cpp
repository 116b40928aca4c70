#include "media/video_file.h"

#include <algorithm>
#include <cmath>
#include <iomanip>
#include <utility>

#include "base/text.h"

namespace offramp {
namespace {

Orientation orientation_of(const AVStream& stream) {
#if LIBAVFORMAT_VERSION_INT >= AV_VERSION_INT(60, 15, 100)
  const AVPacketSideData* found = av_packet_side_data_get(
      stream.codecpar->coded_side_data, stream.codecpar->nb_coded_side_data, AV_PKT_DATA_DISPLAYMATRIX);
  const uint8_t* matrix = found != nullptr ? found->data : nullptr;
#else
  const uint8_t* matrix = av_stream_get_side_data(&stream, AV_PKT_DATA_DISPLAYMATRIX, nullptr);
#endif
  return matrix != nullptr ? Orientation::from_display_matrix(reinterpret_cast<const int32_t*>(matrix))
                           : Orientation{};
}

/// FFmpeg would gladly render a text file as a film of a terminal.
bool is_text_art(AVCodecID codec) {
  return codec == AV_CODEC_ID_ANSI || codec == AV_CODEC_ID_BINTEXT || codec == AV_CODEC_ID_XBIN ||
         codec == AV_CODEC_ID_IDF;
}

std::string clock_text(double time) { return concat(std::fixed, std::setprecision(2), time, " s"); }

}  // namespace

VideoFile::VideoFile(const std::filesystem::path& path, const char* kind, int threads, Warn warn)
    : name_(path.string()), kind_(kind), warn_(std::move(warn)), packet_(ffmpeg::own(av_packet_alloc())) {
  ffmpeg::quiet_default_log();
  open_container(path);
  find_video();
  open_decoder(threads);
}

VideoFile::VideoFile(const LiveAddress& address, int threads, Warn warn)
    : name_(without_password(address.source)),
      kind_("video"),
      warn_(std::move(warn)),
      live_input_(std::make_unique<LiveInput>(address)),
      packet_(ffmpeg::own(av_packet_alloc())) {
  ffmpeg::quiet_default_log();
  format_.reset(live_input_->open());
  find_video();
  is_live_ = format_->duration <= 0 || !lower_case(address.source).starts_with("http");
  open_decoder(threads);
}

void VideoFile::refuse(const std::string& cause) const {
  throw InputError("cannot read ", name_, ": ", cause);
}

void VideoFile::open_container(const std::filesystem::path& path) {
  std::error_code error;
  if (std::filesystem::file_size(path, error) == 0) refuse("the file is empty");
  AVDictionary* options = nullptr;
  av_dict_set(&options, "protocol_whitelist", "file", 0);  // A playlist must not reach the network.
  av_dict_set(&options, "pattern_type", "none", 0);        // A % in a name is only a %.
  AVFormatContext* opened = nullptr;
  const int status = avformat_open_input(&opened, ("file:" + name_).c_str(), nullptr, &options);
  av_dict_free(&options);
  format_.reset(opened);
  if (status == AVERROR_INVALIDDATA || status == AVERROR_EOF || status == AVERROR(EINVAL)) {
    refuse(concat("it is not a ", kind_, ", or it was cut off before its index was written"));
  }
  if (status < 0) refuse(ffmpeg::error_text(status));
}

void VideoFile::find_video() {
  // Probing decodes a few frames, so the limit on their size has to hold here too.
  std::vector<AVDictionary*> limits(format_->nb_streams);
  for (AVDictionary*& limit : limits) av_dict_set_int(&limit, "max_pixels", kMaxPixels, 0);
  avformat_find_stream_info(format_.get(), limits.empty() ? nullptr : limits.data());
  for (AVDictionary*& limit : limits) av_dict_free(&limit);

  const int index = av_find_best_stream(format_.get(), AVMEDIA_TYPE_VIDEO, -1, -1, nullptr, 0);
  stream_ = index < 0 ? nullptr : format_->streams[index];
  if (stream_ == nullptr || is_text_art(stream_->codecpar->codec_id) ||
      (stream_->disposition & AV_DISPOSITION_ATTACHED_PIC) != 0) {
    refuse(concat("it holds no ", kind_));
  }
}

void VideoFile::open_decoder(int threads) {
  const AVCodecParameters& stored = *stream_->codecpar;
  try {
    decoder_.emplace(*stream_, threads, is_live_);
  } catch (const InputError& error) {
    refuse(error.what());
  }

  // PNG's interlacing is only an order of storage, but FFmpeg marks it like television's.

  display_ = DisplayTransform(orientation_of(*stream_),
                              stored.codec_id != AV_CODEC_ID_PNG && stored.codec_id != AV_CODEC_ID_APNG);
  const AVRational rate = av_guess_frame_rate(format_.get(), stream_, nullptr);
  frame_interval_ = rate.num > 0 && rate.den > 0 ? 1 / av_q2d(rate) : 1 / kDefaultFps;
  expected_frames_ = stream_->nb_frames;
  if (expected_frames_ == 0 && format_->duration > 0) {
    expected_frames_ = std::llround(static_cast<double>(format_->duration) / AV_TIME_BASE / frame_interval_);
  }
}

double VideoFile::seconds(int64_t timestamp) const {
  if (timestamp == AV_NOPTS_VALUE) return frames_ == 0 ? 0 : time_ + frame_interval_;
  // A player's clock starts with the earliest stream.
  const int64_t start =
      format_->start_time == AV_NOPTS_VALUE
          ? 0
          : av_rescale_q(format_->start_time, AVRational{1, AV_TIME_BASE}, stream_->time_base);
  return (static_cast<double>(timestamp) - static_cast<double>(start)) * av_q2d(stream_->time_base);
}

int VideoFile::read_packet() {
  av_packet_unref(packet_.get());
  if (!live_input_) return av_read_frame(format_.get(), packet_.get());
  const int status = live_input_->read(*format_, *packet_);
  if (status == AVERROR_EXIT) refuse("it has fallen silent");
  if (status < 0 && status != AVERROR_EOF) refuse(ffmpeg::error_text(status));
  return status;
}

const AVPacket* VideoFile::next_video_packet() {
  constexpr int kMostFailures = 100;
  for (int failures = 0; !drained_ && failures < kMostFailures;) {
    const int status = read_packet();
    if (status == AVERROR_EOF) break;
    if (status < 0) {
      read_error_ = status;
      ++failures;
      continue;
    }
    if (packet_->pts != AV_NOPTS_VALUE || packet_->dts != AV_NOPTS_VALUE) {
      const double end =
          static_cast<double>(std::max(packet_->pts, packet_->dts)) + static_cast<double>(packet_->duration);
      read_until_ = std::max(read_until_, end * av_q2d(format_->streams[packet_->stream_index]->time_base));
    }
    if (packet_->stream_index != stream_->index || packet_->size == 0) continue;
    if (is_live_ && packet_->dts != AV_NOPTS_VALUE && live_input_->skips(*packet_, seconds(packet_->dts)) &&
        frames_ > 0) {
      ++frames_;
      continue;
    }
    if (std::exchange(read_error_, 0) != 0 || (packet_->flags & AV_PKT_FLAG_CORRUPT) != 0)
      report_damage(seconds(packet_->pts));
    return packet_.get();
  }
  drained_ = true;
  return nullptr;
}

std::optional<Frame> VideoFile::next() {
  if (finished_) return std::nullopt;
  ffmpeg::Owned<AVFrame> decoded = decoder_->next(
      [&] { return next_video_packet(); },
      [&](const AVPacket* packet) { report_damage(packet != nullptr ? seconds(packet->pts) : time_); });
  if (decoded) return to_frame(std::move(decoded));
  finish();
  return std::nullopt;
}

Frame VideoFile::to_frame(ffmpeg::Owned<AVFrame> decoded) {
  time_ = seconds(decoded->best_effort_timestamp);
  if (decoded->decode_error_flags != 0 || (decoded->flags & AV_FRAME_FLAG_CORRUPT) != 0) report_damage(time_);
  // A camera is joined between two key frames.
  if (frames_ == 0 && damaged_at_ && !is_live_)
    warn_(concat(name_, " is damaged at its start (", clock_text(time_), ")"));
  const AVRational pixel_aspect = av_guess_sample_aspect_ratio(format_.get(), stream_, decoded.get());
  try {
    return {display_(std::move(decoded), pixel_aspect), frames_++, time_};
  } catch (const InputError& error) {
    refuse(error.what());
  }
}

void VideoFile::report_damage(double time) {
  constexpr double kSameDamageSeconds = 1;
  const bool known = damaged_at_ && std::abs(time - *damaged_at_) < kSameDamageSeconds;
  if (known) return;
  damaged_at_ = time;
  // A file that never gives a frame gets one error instead.
  if (frames_ > 0)
    warn_(concat(name_, " is damaged or cut off near frame ", frames_, " (", clock_text(time), ")"));
}

void VideoFile::finish() {
  finished_ = true;
  if (frames_ == 0) {
    // FFmpeg does not tell a size that it refuses from one that it cannot read.
    const bool sized = stream_->codecpar->width > 0;
    refuse(concat("it is not a ", kind_, " that can be decoded",
                  sized ? "" : ", or it has over 260 million pixels"));
  }
  const double declared = static_cast<double>(format_->duration) / AV_TIME_BASE;
  const bool ends_early = format_->duration_estimation_method == AVFMT_DURATION_FROM_STREAM &&
                          read_until_ < declared - std::max(0.25, 2 * frame_interval_);
  if (!is_live_ && (ends_early || read_error_ != 0)) {
    warn_(concat(name_, " is cut off after frame ", frames_ - 1, " (", clock_text(time_),
                 ends_early ? " of " + clock_text(declared) : ": " + ffmpeg::error_text(read_error_), ")"));
  }
}

}  // namespace offramp
