#include "media/pictures.h"

#include <libexif/exif-data.h>
#include <turbojpeg.h>

#include <algorithm>
#include <set>

#include "base/files.h"
#include "base/text.h"
#include "media/video_file.h"
#include "offramp/error.h"
#include "offramp/media.h"

namespace offramp {
namespace {

Orientation exif_orientation(std::span<const uint8_t> jpeg) {
  const std::unique_ptr<ExifData, decltype(&exif_data_unref)> exif(exif_data_new(), exif_data_unref);
  exif_data_unset_option(exif.get(), EXIF_DATA_OPTION_FOLLOW_SPECIFICATION);
  exif_data_load_data(exif.get(), jpeg.data(), jpeg.size());
  const ExifEntry* entry = exif_content_get_entry(exif->ifd[EXIF_IFD_0], EXIF_TAG_ORIENTATION);
  if (entry == nullptr || entry->format != EXIF_FORMAT_SHORT || entry->size < 2) return {};
  return Orientation::from_exif(exif_get_short(entry->data, exif_data_get_byte_order(exif.get())));
}

/// JPEG stores the inks inverted, so each colour is its ink's value times black's.
void inks_to_rgb(AVFrame& frame) {
  for (int y = 0; y < frame.height; ++y) {
    uint8_t* pixel = frame.data[0] + std::ptrdiff_t{y} * frame.linesize[0];
    for (int x = 0; x < frame.width; ++x, pixel += 4) {
      for (int channel = 0; channel < 3; ++channel) pixel[channel] = (pixel[channel] * pixel[3] + 127) / 255;
    }
  }
}

Picture decode_jpeg(std::span<const uint8_t> jpeg, int short_side) {
  const std::unique_ptr<void, decltype(&tjDestroy)> decoder(tjInitDecompress(), tjDestroy);
  const auto check = [&](int status) {
    const std::string_view message = tjGetErrorStr2(decoder.get());
    // Viewers show files with stray bytes or odd markers, but missing pixels would change the answer.
    const bool harmless = tjGetErrorCode(decoder.get()) == TJERR_WARNING &&
                          lower_case(message).find("premature end") == std::string::npos;
    if (status != 0 && !harmless) throw InputError("the JPEG is damaged: ", message);
  };
  Size size;
  int subsampling = 0;
  int colours = -1;
  // This also fails for unusual chroma sampling, which the decoder itself handles.
  const int header = tjDecompressHeader3(decoder.get(), jpeg.data(), jpeg.size(), &size.width, &size.height,
                                         &subsampling, &colours);
  if (size.width == 0 || colours < 0) check(header);
  check_picture_size(size);
  int divisor = 1;
  while (short_side > 0 && divisor < 8 && std::min(size.width, size.height) >= 2 * divisor * short_side)
    divisor *= 2;
  size = {(size.width + divisor - 1) / divisor, (size.height + divisor - 1) / divisor};

  const bool inks = colours == TJCS_CMYK || colours == TJCS_YCCK;
  ffmpeg::Owned<AVFrame> frame = ffmpeg::allocate_frame(inks ? AV_PIX_FMT_RGB0 : AV_PIX_FMT_RGB24, size);
  check(tjDecompress2(decoder.get(), jpeg.data(), jpeg.size(), frame->data[0], size.width, frame->linesize[0],
                      size.height, inks ? TJPF_CMYK : TJPF_RGB, TJFLAG_LIMITSCANS));
  if (inks) inks_to_rgb(*frame);
  return Presenter(exif_orientation(jpeg))(std::move(frame));
}

}  // namespace

bool has_picture_extension(const fs::path& path) {
  static const std::set<std::string> extensions = {".jpg", ".jpeg", ".jpe", ".jfif", ".png",
                                                   ".bmp", ".webp", ".tif", ".tiff", ".ppm",
                                                   ".pgm", ".pnm",  ".gif", ".heic", ".avif"};
  return extensions.contains(lower_case(path.extension().string()));
}

Picture read_picture(const fs::path& path, int short_side) {
  const MappedFile file(path);
  if (!file.text().starts_with("\xFF\xD8\xFF")) {
    const auto refuse = [](const std::string& damage) { throw InputError(damage); };
    return VideoFile(path, "picture", 1, refuse).next().value();
  }
  try {
    return decode_jpeg(file.bytes(), short_side);
  } catch (const InputError& error) {
    throw InputError("cannot read ", path.string(), ": ", error.what());
  }
}

std::vector<fs::path> list_pictures(const fs::path& folder, bool recursive) try {
  std::vector<fs::path> pictures;
  for (auto entry = fs::recursive_directory_iterator(folder); entry != fs::end(entry); ++entry) {
    const bool hidden = entry->path().filename().native().starts_with('.');
    if (hidden || !recursive) entry.disable_recursion_pending();
    if (!hidden && has_picture_extension(entry->path()) && !entry->is_directory())
      pictures.push_back(entry->path());
  }
  std::sort(pictures.begin(), pictures.end(),
            [](const fs::path& a, const fs::path& b) { return natural_less(a.native(), b.native()); });
  return pictures;
} catch (const fs::filesystem_error& error) {
  throw InputError("cannot read ", (error.path1().empty() ? folder : error.path1()).string(), ": ",
                   error.code().message());
}

}  // namespace offramp
