#pragma once

#include <string_view>

#include "media/ffmpeg.h"

namespace offramp {

/// Decodes as stored, perhaps at a reduced size whose short side is at least `short_side`. Throws
/// `InputError`.
ffmpeg::Owned<AVFrame> decode_jpeg(std::string_view bytes, int short_side, int64_t most_pixels);

}  // namespace offramp
