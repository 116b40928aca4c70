#pragma once

#include <filesystem>

namespace offramp {

bool has_picture_extension(const std::filesystem::path& path);

}  // namespace offramp
