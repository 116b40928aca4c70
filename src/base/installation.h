#pragma once

#include <filesystem>
#include <string>

// Where Offramp finds its own files and settings.
namespace offramp {

/// Empty if it is not set.
std::string environment(const char* name);

/// $OFFRAMP_CACHE, or `offramp` in the user's cache folder.
std::filesystem::path cache_folder();

/// The installed copy of `models/`, found beside this library.
std::filesystem::path shipped_models_folder();

/// Where libofframp and its modules lie.
std::filesystem::path library_folder();

}  // namespace offramp
