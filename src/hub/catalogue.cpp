#include "hub/catalogue.h"

#include <algorithm>
#include <array>
#include <set>

#include "base/files.h"
#include "base/json.h"
#include "hub/download.h"

namespace offramp {
namespace {

const Json& downloadable_models() {
  static const Json models = read_json(shipped_models_folder() / "catalogue.json").at("models");
  return models;
}

std::string url_of(const Json& file) {
  return file.contains("url") ? file.at("url").get<std::string>()
                              : hub_address() + "/" + file.at("hub").get<std::string>();
}

}  // namespace

bool holds_built_in_network(const fs::path& folder) {
  std::error_code unreadable;
  return std::ranges::any_of(std::array{kWeightsFile, kExitsFile, kCalibrationFile},
                             [&](const char* name) { return fs::exists(folder / name, unreadable); });
}

std::string hub_address() {
  std::string hub = environment("HF_ENDPOINT");
  if (hub.ends_with('/')) hub.pop_back();
  return hub.empty() ? "https://huggingface.co" : hub;
}

std::string catalogue_name_of(const std::string& repository) {
  for (const auto& [name, model] : downloadable_models().items()) {
    if (model.at("files")
            .value(kWeightsFile, Json::object())
            .value("hub", "")
            .starts_with(repository + "/resolve/"))
      return name;
  }
  return "";
}

std::vector<std::string> catalogue_names() {
  std::set<std::string> names;
  for (const auto& model : downloadable_models().items()) names.insert(model.key());
  for (const auto& entry : fs::directory_iterator(shipped_models_folder())) {
    if (fs::exists(entry.path() / kExitsFile)) names.insert(entry.path().filename());
  }
  return {names.begin(), names.end()};
}

bool is_downloadable(const std::string& name) { return downloadable_models().contains(name); }

fs::path cached_weights(const std::string& name) {
  return cache_folder() / "models" / name / downloadable_models().at(name).value("weights", kWeightsFile);
}

fs::path fetch_model(const std::string& name, const Progress& progress) {
  fs::path weights = cached_weights(name);
  for (const auto& file : downloadable_models().at(name).at("files").items()) {
    fetch_checked(url_of(file.value()), file.value().at("sha256"), weights.parent_path() / file.key(),
                  progress);
  }
  return weights;
}

Json catalogue_settings(const std::string& name) {
  return downloadable_models().at(name).value("settings", Json::object());
}

std::string recognise_download(const fs::path& file) {
  for (const auto& model : downloadable_models().items()) {
    const std::string name = model.value().value("weights", "");
    if (!name.empty() && file.extension() == fs::path(name).extension() &&
        has_checksum(file, model.value().at("files").at(name).at("sha256")))
      return model.key();
  }
  return "";
}

}  // namespace offramp
