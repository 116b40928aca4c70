#pragma once

#include <filesystem>
#include <string>
#include <vector>

#include "base/json.h"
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

/// Where a downloadable model's weights are kept.
std::filesystem::path cached_weights(const std::string& name);

/// The cached weight file of a downloadable model, with it and the files beside it checked and fetched if
/// need be.
std::filesystem::path fetch_model(const std::string& name, const Progress& progress);

/// What the catalogue adds to a downloadable model's configuration.
Json catalogue_settings(const std::string& name);

/// The downloadable model that this file is, by its extension and checksum; or nothing.
std::string recognise_download(const std::filesystem::path& file);

}  // namespace offramp
