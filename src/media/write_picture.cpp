#include "base/files.h"
#include "media/ffmpeg.h"
#include "offramp/error.h"
#include "offramp/media.h"

namespace offramp {

void write_png(const fs::path& path, const FrameView& picture) {
  const auto check = [&](int status) {
    if (status < 0) throw WriteError("cannot write ", path.string(), ": ", ffmpeg::error_text(status));
  };
  ffmpeg::quiet_default_log();
  const AVCodec* codec = avcodec_find_encoder(AV_CODEC_ID_PNG);
  const ffmpeg::Owned<AVCodecContext> encoder = ffmpeg::own(avcodec_alloc_context3(codec));
  encoder->width = picture.size.width;
  encoder->height = picture.size.height;
  encoder->pix_fmt = AV_PIX_FMT_RGB24;
  encoder->time_base = {1, 1};
  check(avcodec_open2(encoder.get(), codec, nullptr));
  check(avcodec_send_frame(encoder.get(),
                           ffmpeg::FilterChain().run(ffmpeg::copy_of(picture), "scale,format=rgb24").get()));
  const ffmpeg::Owned<AVPacket> packet = ffmpeg::own(av_packet_alloc());
  check(avcodec_receive_packet(encoder.get(), packet.get()));
  write_file(path, {reinterpret_cast<const char*>(packet->data), static_cast<size_t>(packet->size)});
}

}  // namespace offramp
