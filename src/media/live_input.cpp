#include "media/live_input.h"

#include <dlfcn.h>

#include <algorithm>
#include <filesystem>
#include <thread>

#include "base/text.h"
#include "offramp/media.h"

namespace offramp {
namespace {

constexpr double kOpeningSeconds = 10;
constexpr double kSilenceSeconds = 5;

std::string scheme_of(const std::string& source) {
  const size_t end = source.find("://");
  return end == std::string::npos ? "" : lower_case(source.substr(0, end));
}

/// libavdevice brings in sound and display libraries that would slow every start, so it is opened on demand.
const AVInputFormat* v4l2_format() {
  static const bool registered = [] {
    void* const library = dlopen("libavdevice.so." AV_STRINGIFY(LIBAVFORMAT_VERSION_MAJOR), RTLD_NOW);
    if (library != nullptr) reinterpret_cast<void (*)()>(dlsym(library, "avdevice_register_all"))();
    return library != nullptr;
  }();
  if (!registered)
    throw SourceRefused("a V4L2 camera needs FFmpeg's libavdevice; on Debian or Ubuntu, install ffmpeg");
  return av_find_input_format("video4linux2");
}

/// A device's packet lies in its driver's memory, which goes with the device, while the frame may live on.
void own_bytes(AVPacket& packet) {
  const ffmpeg::Owned<AVPacket> copy = ffmpeg::own(av_packet_alloc());
  if (av_new_packet(copy.get(), packet.size) < 0 || av_packet_copy_props(copy.get(), &packet) < 0)
    throw std::bad_alloc();
  std::copy_n(packet.data, packet.size, copy->data);
  av_packet_unref(&packet);
  av_packet_move_ref(&packet, copy.get());
}

}  // namespace

std::string with_escaped_password(const std::string& url) {
  const size_t start = url.find("://") + 3;
  const size_t colon = url.find(':', start);
  const size_t at = url.rfind('@');
  const size_t host_end = url.find_first_of("/?#", start);
  std::string escaped = scheme_of(url) + url.substr(start - 3);
  const bool has_port = colon + 1 < host_end && url.find_first_not_of("0123456789", colon + 1) == host_end;
  const bool at_is_in_query = url.find('@') < host_end && url.find('=', host_end) < at;
  if (at == std::string::npos || host_end > at || colon > host_end || has_port || at_is_in_query ||
      url[start] == '[')
    return escaped;
  for (size_t index = at; index-- > colon;) {
    if (std::string_view("/?#").find(url[index]) != std::string_view::npos)
      escaped.replace(index, 1, concat('%', std::hex, static_cast<int>(url[index])));
  }
  return escaped;
}

bool is_live(const std::string& source) {
  const std::string scheme = scheme_of(source);
  std::error_code absent;
  return scheme == "rtsp" || scheme == "rtsps" || scheme == "http" || scheme == "https" ||
         source.starts_with("/dev/video") || source.starts_with("/dev/v4l/") ||
         std::filesystem::is_character_file(source, absent);
}

AVFormatContext* LiveInput::open() {
  const std::string& source = address_.source;
  const bool is_device = scheme_of(source).empty();
  const AVInputFormat* const kind = is_device ? v4l2_format() : nullptr;
  AVFormatContext* format = avformat_alloc_context();
  if (format == nullptr) throw std::bad_alloc();
  format->interrupt_callback = {
      [](void* context) -> int {
        const auto& input = *static_cast<const LiveInput*>(context);
        return input.address_.stop.stop_requested() || input.since_heard_.seconds() > input.patience_ ? 1 : 0;
      },
      this};
  if (is_device) format->flags |= AVFMT_FLAG_NONBLOCK;  // V4L2 does not heed that callback.
  AVDictionary* options = nullptr;
  av_dict_set(&options, "protocol_whitelist", "rtsp,rtsps,rtp,udp,tcp,tls,http,https,httpproxy,crypto",
              0);  // No files.
  av_dict_set(&options, "rtsp_flags", "prefer_tcp", 0);
  av_dict_set(&options, "allowed_media_types", "video", 0);
  av_dict_set(&options, "tls_verify", "1", 0);
  av_dict_set(&options, "analyzeduration", "200000", 0);  // All that is read to probe arrives late.
  av_dict_set(&options, "fpsprobesize", "0", 0);
  since_heard_ = {};
  patience_ = kOpeningSeconds;
  const int status = avformat_open_input(
      &format, (is_device ? source : with_escaped_password(source)).c_str(), kind, &options);
  av_dict_free(&options);
  if (status >= 0) {
    // Motion JPEG has no clock of its own, and FFmpeg would assume 25 frames a second.
    has_clock_ = (format->iformat->flags & AVFMT_NOTIMESTAMPS) == 0;
    return format;
  }
  const std::string start = concat("cannot read ", without_password(source), ": ");
  if (status == AVERROR_HTTP_UNAUTHORIZED || status == AVERROR_HTTP_FORBIDDEN)
    throw SourceRefused(start + "it refuses this user name and password");
  if (is_device && status == AVERROR(ENOTTY)) throw SourceRefused(start + "it is not a V4L2 camera");
  throw InputError(start, status == AVERROR_EXIT ? "it does not answer" : ffmpeg::error_text(status));
}

int LiveInput::read(AVFormatContext& format, AVPacket& packet) {
  constexpr double kShortestWait = 0.004;
  since_heard_ = {};
  patience_ = kSilenceSeconds;
  int status = 0;
  while ((status = av_read_frame(&format, &packet)) == AVERROR(EAGAIN)) {
    if (format.interrupt_callback.callback(this) != 0) return AVERROR_EXIT;
    std::this_thread::sleep_for(std::chrono::milliseconds(5));
  }
  // When interrupted, FFmpeg first hands out what its parser still holds.
  if (since_heard_.seconds() > patience_) return AVERROR_EXIT;
  if (status >= 0 && scheme_of(address_.source).empty()) own_bytes(packet);
  if (since_heard_.seconds() > kShortestWait || !has_clock_) level_time_.reset();
  return status;
}

bool LiveInput::skips(const AVPacket& packet, double time) {
  constexpr double kFurthestBehind = 0.5;
  if (!level_time_) {
    level_time_ = time;
    since_level_ = {};
  }
  const bool behind = since_level_.seconds() - (time - *level_time_) > kFurthestBehind;
  skipping_ = behind || (skipping_ && (packet.flags & AV_PKT_FLAG_KEY) == 0);
  return skipping_;
}

}  // namespace offramp
