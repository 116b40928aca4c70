#pragma once

#include <filesystem>
#include <string>

#include "offramp/progress.h"

namespace offramp {

/// `sha256` may be only the start of one, which is all that torchvision publishes.
bool has_checksum(const std::filesystem::path& path, const std::string& sha256);

/// A short answer. Throws `DownloadError`.
std::string fetch_text(const std::string& url, const Progress& progress);

/// Makes sure that `path` holds the file with this SHA-256, fetching it from `url` if it is missing or
/// damaged. Throws `DownloadError`, or `WriteError` when the disk is the cause.
void fetch_checked(const std::string& url, const std::string& sha256, const std::filesystem::path& path,
                   const Progress& progress);

}  // namespace offramp
