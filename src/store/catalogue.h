#pragma once

#include <filesystem>
#include <string>
#include <vector>

#include "offramp/progress.h"

namespace offramp {

/// $OFFRAMP_CACHE, or `offramp` in the user's cache folder.
std::filesystem::path cache_folder();

/// The installed copy of `models/`, found beside this library.
std::filesystem::path shipped_models_folder();

/// The names that need no path.
std::vector<std::string> catalogue_names();

/// Whether the catalogue says where to download this name's weights.
bool is_downloadable(const std::string& name);

/// The cached folder of a downloadable model, with every file checked and fetched if need be.
std::filesystem::path fetch_model(const std::string& name, const Progress& progress);

}  // namespace offramp
