#include "hub/catalogue.h"

#include <dlfcn.h>

#include <cstdlib>
#include <set>

#include "backends/native/store/exits_file.h"
#include "base/files.h"
#include "base/json.h"
#include "hub/download.h"

namespace offramp {
namespace {

std::string environment(const char* name) {
  const char* value = std::getenv(name);
  return value != nullptr ? value : "";
}

const Json& downloadable_models() {
  static const Json models = read_json(shipped_models_folder() / "catalogue.json").at("models");
  return models;
}

std::string url_of(const Json& file) {
  if (file.contains("url")) return file.at("url");
  std::string hub = environment("HF_ENDPOINT");
  if (hub.empty()) hub = "https://huggingface.co";
  if (hub.ends_with('/')) hub.pop_back();
  return hub + "/" + file.at("hub").get<std::string>();
}

}  // namespace

fs::path cache_folder() {
  if (fs::path chosen = environment("OFFRAMP_CACHE"); !chosen.empty()) return chosen;
  if (const fs::path caches = environment("XDG_CACHE_HOME"); !caches.empty()) return caches / "offramp";
  if (const fs::path home = environment("HOME"); !home.empty()) return home / ".cache/offramp";
  throw InputError("there is no home folder to cache models in; set OFFRAMP_CACHE");
}

fs::path shipped_models_folder() {
  Dl_info library{};
  dladdr(reinterpret_cast<void*>(&shipped_models_folder), &library);
  return fs::weakly_canonical(fs::weakly_canonical(library.dli_fname).parent_path() /
                              OFFRAMP_MODELS_FROM_LIBRARY);
}

std::vector<std::string> catalogue_names() {
  std::set<std::string> names;
  for (const auto& model : downloadable_models().items()) names.insert(model.key());
  for (const auto& entry : fs::directory_iterator(shipped_models_folder())) {
    if (fs::exists(entry.path() / ExitsFile::kName)) names.insert(entry.path().filename());
  }
  return {names.begin(), names.end()};
}

bool is_downloadable(const std::string& name) { return downloadable_models().contains(name); }

fs::path cached_weights(const std::string& name) {
  return cache_folder() / "models" / name /
         downloadable_models().at(name).value("weights", "model.safetensors");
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
