#pragma once

#include <filesystem>
#include <string>

#include "offramp/progress.h"

// Models on the hub, by OWNER/NAME or OWNER/NAME/FILE.
namespace offramp {

/// Not if it starts with a folder that is here, or looks like a file in one that is missing.
bool names_repository(const std::string& name);

/// The model's file or folder in the cache. Only the first call asks the hub.
std::filesystem::path fetch_repository(const std::string& name, const Progress& progress);

}  // namespace offramp
