#include "backends/native/store/model_files.h"

#include <algorithm>

#include "backends/native/store/checkpoint.h"
#include "base/files.h"
#include "base/text.h"
#include "hub/catalogue.h"

namespace offramp {
namespace {

constexpr const char* kConfigNames[] = {"config.json", "preprocessor_config.json"};

bool same_weights(const fs::path& a, const fs::path& b) {
  return std::ranges::equal(read_checkpoint(a), read_checkpoint(b), [](const auto& left, const auto& right) {
    return left.first == right.first && left.second.dtype() == right.second.dtype() &&
           left.second.equal(right.second);
  });
}

bool has_trained_files(const fs::path& folder) {
  return fs::exists(folder / ExitsFile::kName) || fs::exists(folder / Calibration::kName);
}

/// What training left in a folder, and the downloadable model that it names.
ModelFiles read_trained_files(const fs::path& folder) {
  ModelFiles files{.weights = folder / ModelFiles::kWeightsName, .base = {}, .exits = {}};
  if (fs::exists(folder / ExitsFile::kName)) files.exits = ExitsFile::read(folder);
  if (fs::exists(folder / Calibration::kName)) files.calibration = Calibration::read(folder);
  if (fs::exists(files.weights)) return files;
  if (files.calibration) files.base = files.calibration->base;
  if (files.exits) {
    files.base =
        reading_fields_of(files.exits->origin, [&] { return files.exits->description.value("base", ""); });
  }
  return files;
}

ModelFiles locate_in_folder(const fs::path& folder, const Progress& progress) {
  ModelFiles files = read_trained_files(folder);
  if (fs::exists(files.weights)) return files;
  if (!is_downloadable(files.base))
    throw ModelError("the model folder ", folder.string(), " has no ", ModelFiles::kWeightsName);
  files.weights = fetch_model(files.base, progress);
  return files;
}

}  // namespace

ModelFiles ModelFiles::locate(const std::string& name, const Progress& progress) {
  const std::vector<std::string> known = catalogue_names();
  // As in transformers, a model folder of the same name comes first: it may just have been trained.
  if (!holds_built_in_network(name) && std::find(known.begin(), known.end(), name) != known.end()) {
    const fs::path shipped = shipped_models_folder() / name;
    if (fs::exists(shipped)) return locate_in_folder(shipped, progress);
    return {.weights = fetch_model(name, progress), .base = name, .exits = {}};
  }
  std::error_code error;
  if (fs::is_directory(name, error)) return locate_in_folder(name, progress);
  if (!fs::exists(name, error)) {
    throw ModelError("there is no model, folder or file named '", name, "'; the catalogue has ", join(known));
  }
  const fs::path file = fs::absolute(name);
  const bool trained = has_trained_files(file.parent_path());
  if (file.filename() == ExitsFile::kName || (file.filename() == kWeightsName && trained))
    return locate_in_folder(file.parent_path(), progress);
  const std::string base = recognise_download(file);
  if (base.empty()) return {.weights = file, .base = {}, .exits = {}};
  // A user's own download of a catalogue file stands in for ours, and gets its settings and class names.
  const fs::path cached = cached_weights(base);
  make_folder(cached.parent_path());
  if (!fs::exists(cached)) write_file(cached, MappedFile(file).text());
  return {.weights = fetch_model(base, progress), .base = base, .exits = {}};
}

void ModelFiles::prepare_to_save(const fs::path& folder) const {
  make_folder(folder);
  const AtomicFile trial(folder / ExitsFile::kName);
  const bool other = fs::exists(folder / kWeightsName)
                         ? !same_weights(folder / kWeightsName, weights)
                         : has_trained_files(folder) && read_trained_files(folder).base != base;
  if (other) throw InputError(folder.string(), " holds another model; choose another output folder");
}

void ModelFiles::save_weights(const fs::path& folder) const {
  if (!base.empty() || fs::exists(folder / kWeightsName)) return;
  for (const char* name : kConfigNames) {
    if (const fs::path config = weights.parent_path() / name; fs::exists(config))
      write_file(folder / name, MappedFile(config).text());
  }
  write_safetensors(folder / kWeightsName, {read_checkpoint(weights)});
}

void ModelFiles::save_with(ExitsFile trained, const fs::path& folder) const {
  prepare_to_save(folder);
  save_weights(folder);
  if (!base.empty()) trained.description["base"] = base;
  trained.write(folder);
}

}  // namespace offramp
