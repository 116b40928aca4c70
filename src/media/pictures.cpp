#include "media/pictures.h"

#include <libexif/exif-data.h>

#include <algorithm>

#include "base/files.h"
#include "media/jpeg.h"
#include "media/video_file.h"
#include "offramp/error.h"
#include "offramp/media.h"

namespace offramp {
namespace {

using namespace std::string_view_literals;

/// `bytes` is a JPEG, or an EXIF block with its header.
Orientation exif_orientation(std::string_view bytes) {
  const std::unique_ptr<ExifData, decltype(&exif_data_unref)> exif(exif_data_new(), exif_data_unref);
  exif_data_unset_option(exif.get(), EXIF_DATA_OPTION_FOLLOW_SPECIFICATION);
  exif_data_load_data(exif.get(), reinterpret_cast<const uint8_t*>(bytes.data()), bytes.size());
  const ExifEntry* entry = exif_content_get_entry(exif->ifd[EXIF_IFD_0], EXIF_TAG_ORIENTATION);
  if (entry == nullptr || entry->format != EXIF_FORMAT_SHORT || entry->size < 2) return {};
  return Orientation::from_exif(exif_get_short(entry->data, exif_data_get_byte_order(exif.get())));
}

/// A TIFF file is laid out as an EXIF block, and PNG and WebP hold one in a chunk.
std::string exif_block(std::string_view bytes) {
  constexpr size_t kLongestBlock = 65000;
  const auto is_block = [](std::string_view start) {
    return start.starts_with("II*\0"sv) || start.starts_with("MM\0*"sv);
  };
  const auto chunk = [&](std::string_view name, size_t header) {
    const size_t at = bytes.find(name);
    return at == std::string_view::npos ? ""sv : bytes.substr(std::min(at + header, bytes.size()));
  };
  for (const std::string_view start : {bytes, chunk("eXIf", 4), chunk("EXIF", 8)}) {
    if (is_block(start)) return concat("Exif\0\0"sv, start.substr(0, kLongestBlock));
  }
  return "";
}

}  // namespace

Picture upright_jpeg(std::string_view bytes, int short_side, int64_t most_pixels) {
  return DisplayTransform(exif_orientation(bytes))(decode_jpeg(bytes, short_side, most_pixels));
}

Picture read_picture(const fs::path& path, int short_side) {
  std::string bytes = read_file(path);
  if (!bytes.starts_with("\xFF\xD8\xFF")) {
    const auto refuse = [](const std::string& damage) { throw InputError(damage); };
    const Picture stored = VideoFile(path, "picture", 1, refuse).next().value();
    const std::string exif = exif_block(bytes);
    return exif.empty() ? stored : DisplayTransform(exif_orientation(exif))(ffmpeg::copy_of(stored.view));
  }
  try {
    Picture picture = upright_jpeg(bytes, short_side);
    picture.jpeg = std::make_shared<const std::string>(std::move(bytes));
    return picture;
  } catch (const InputError& error) {
    throw InputError("cannot read ", path.string(), ": ", error.what());
  }
}

}  // namespace offramp
