#include "media/jpeg.h"

#include <algorithm>
#include <csetjmp>
#include <cstdio>

// jpeglib.h needs FILE, and jerror.h needs jpeglib.h.
#include <jpeglib.h>

#include <jerror.h>

#include "offramp/error.h"

namespace offramp {
namespace {

class Decoder {
 public:
  Decoder() {
    state.err = jpeg_std_error(&errors_);
    state.client_data = this;
    errors_.error_exit = give_up;
    // Viewers show files with stray bytes or odd markers, but missing pixels would change the answer.
    errors_.emit_message = [](j_common_ptr common, int /*level*/) {
      const int code = common->err->msg_code;
      if (code == JWRN_HIT_MARKER || code == JWRN_HUFF_BAD_CODE || code == JWRN_MUST_RESYNC) give_up(common);
    };
    call([&] { jpeg_create_decompress(&state); });
    monitor_.progress_monitor = [](j_common_ptr common) {
      constexpr int kMostScans = 500;  // Each costs a pass over the picture.
      if (static_cast<Decoder*>(common->client_data)->state.input_scan_number > kMostScans)
        ERREXIT(common, JERR_BAD_PROGRESSION);
    };
    state.progress = &monitor_;
  }
  ~Decoder() { jpeg_destroy_decompress(&state); }
  Decoder(const Decoder&) = delete;
  Decoder& operator=(const Decoder&) = delete;

  /// libjpeg leaves by longjmp, so `steps` must own nothing that has a destructor.
  template <class Steps>
  void call(const Steps& steps) {
    if (setjmp(way_out_) == 0) return steps();
    std::array<char, JMSG_LENGTH_MAX> message{};
    errors_.format_message(reinterpret_cast<j_common_ptr>(&state), message.data());
    throw InputError("the JPEG is damaged or cut off: ", message.data());
  }

  jpeg_decompress_struct state{};

 private:
  [[noreturn]] static void give_up(j_common_ptr common) {
    std::longjmp(static_cast<Decoder*>(common->client_data)->way_out_, 1);
  }

  jpeg_error_mgr errors_{};
  jpeg_progress_mgr monitor_{};
  std::jmp_buf way_out_{};
};

/// JPEG stores the inks inverted, so each colour is its ink's value times black's.
void inks_to_rgb(uint8_t* pixel, int count) {
  for (; count > 0; --count, pixel += 4) {
    for (int channel = 0; channel < 3; ++channel) pixel[channel] = (pixel[channel] * pixel[3] + 127) / 255;
  }
}

}  // namespace

ffmpeg::Owned<AVFrame> decode_jpeg(std::string_view bytes, int short_side, int64_t most_pixels) {
  Decoder decoder;
  jpeg_decompress_struct& jpeg = decoder.state;
  decoder.call([&] {
    jpeg_mem_src(&jpeg, reinterpret_cast<const uint8_t*>(bytes.data()), bytes.size());
    jpeg_read_header(&jpeg, TRUE);
  });
  check_picture_size({static_cast<int>(jpeg.image_width), static_cast<int>(jpeg.image_height)});
  checked<int64_t>("the number of pixels", int64_t{jpeg.image_width} * jpeg.image_height, 1, most_pixels);
  while (short_side > 0 && jpeg.scale_denom < 8 &&
         std::min(jpeg.image_width, jpeg.image_height) >= 2 * jpeg.scale_denom * short_side) {
    jpeg.scale_denom *= 2;
  }
  decoder.call([&] { jpeg_start_decompress(&jpeg); });
  const bool inks = jpeg.out_color_space == JCS_CMYK;
  if (jpeg.out_color_space == JCS_UNKNOWN)
    throw InputError("the JPEG has ", jpeg.num_components, " colours of an unknown kind");
  const AVPixelFormat colours = jpeg.out_color_space == JCS_GRAYSCALE ? AV_PIX_FMT_GRAY8 : AV_PIX_FMT_RGB24;
  ffmpeg::Owned<AVFrame> frame =
      ffmpeg::allocate_frame(inks ? AV_PIX_FMT_RGB0 : colours,
                             {static_cast<int>(jpeg.output_width), static_cast<int>(jpeg.output_height)});
  decoder.call([&] {
    while (jpeg.output_scanline < jpeg.output_height) {
      uint8_t* line = frame->data[0] + std::ptrdiff_t{jpeg.output_scanline} * frame->linesize[0];
      jpeg_read_scanlines(&jpeg, &line, 1);
      if (inks) inks_to_rgb(line, frame->width);
    }
  });
  return frame;
}

}  // namespace offramp
