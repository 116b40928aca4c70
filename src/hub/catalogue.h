#pragma once

#include <filesystem>
#include <string>
#include <vector>

#include "base/installation.h"
#include "base/json.h"
#include "offramp/progress.h"

namespace offramp {

// In a model folder of a built-in network.
inline constexpr const char* kWeightsFile = "model.safetensors";
inline constexpr const char* kExitsFile = "exits.safetensors";
inline constexpr const char* kCalibrationFile = "calibration.safetensors";

/// Whether a folder has any of those.
bool holds_built_in_network(const std::filesystem::path& folder);

/// $HF_ENDPOINT or Hugging Face's hub, without a slash at its end.
std::string hub_address();

/// The catalogue's name for the weights of OWNER/NAME on the hub; or nothing.
std::string catalogue_name_of(const std::string& repository);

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
