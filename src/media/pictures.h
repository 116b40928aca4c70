#pragma once

#include <filesystem>

#include "offramp/frame.h"

namespace offramp {

bool has_picture_extension(const std::filesystem::path& path);

/// A JPEG file's bytes, as `read_picture` gives them.
Picture upright_jpeg(std::string_view bytes, int short_side, int64_t most_pixels = kMaxPixels);

}  // namespace offramp
