#include "backends/native/nets/model_config.h"

#include "base/files.h"
#include "base/text.h"
#include "offramp/model.h"

namespace offramp {
namespace {

std::vector<std::string> read_labels(const Json& settings) {
  std::vector<std::string> labels = settings.value("label_names", std::vector<std::string>{});
  if (const auto names = settings.find("id2label"); names != settings.end() && labels.empty()) {
    for (size_t id = 0; id < names->size(); ++id) labels.push_back(names->at(std::to_string(id)));
  }
  return labels;
}

/// A spreadsheet quotes a cell that holds a comma or a quote.
std::string unquoted(std::string_view cell) {
  if (cell.size() < 2 || !cell.starts_with('"') || !cell.ends_with('"')) return std::string(cell);
  std::string name(cell.substr(1, cell.size() - 2));
  for (size_t at = 0; (at = name.find("\"\"", at)) != std::string::npos;) name.erase(++at, 1);
  return name;
}

Normalisation checked_normalisation(const Normalisation& normalisation, const std::string& origin) {
  for (const float deviation : normalisation.deviation) {
    if (!(deviation > 0)) throw ModelError(origin, " has a standard deviation of ", deviation);
  }
  return normalisation;
}

Normalisation read_normalisation(const fs::path& path) {
  const Json settings = read_json(path);
  Normalisation normalisation;
  reading_fields_of(path.string(), [&] {
    if (!settings.value("do_normalize", true)) {
      normalisation = {{0, 0, 0}, {1, 1, 1}};
    } else {
      normalisation = {settings.value("image_mean", normalisation.mean),
                       settings.value("image_std", normalisation.deviation)};
    }
  });
  return checked_normalisation(normalisation, path);
}

}  // namespace

ModelConfig ModelConfig::read(const fs::path& folder) {
  ModelConfig config;
  config.origin = (folder / "config.json").string();
  if (fs::exists(config.origin)) config.settings = read_json(config.origin);
  reading_fields_of(config.origin, [&] {
    config.labels = read_labels(config.settings);
    if (config.settings.contains("pretrained_cfg"))
      config.crop = read_crop(config.settings["pretrained_cfg"], config.origin);
  });
  if (const fs::path path = folder / "class_names.json"; fs::exists(path))
    config.labels = read_class_names(path);
  if (const fs::path path = folder / "preprocessor_config.json"; fs::exists(path)) {
    config.normalisation = read_normalisation(path);
  }
  return config;
}

void ModelConfig::check_architecture(const std::vector<std::string>& supported) const {
  const std::string name = settings.value("architecture", supported[0]);
  if (std::find(supported.begin(), supported.end(), name) == supported.end()) {
    throw ModelError(origin, " is for ", name, "; with these tensors Offramp supports ", join(supported));
  }
  const std::string pool = settings.value("global_pool", "avg");
  if (pool != "avg") throw ModelError(origin, " pools by ", pool, "; Offramp supports avg");
}

CentreCrop default_crop(const std::string& library) {
  if (library != "timm" && library != "torchvision") {
    throw InputError("there is no preprocessing '", library, "'; expected timm or torchvision");
  }
  return {.interpolation = library == "timm" ? Interpolation::bicubic : Interpolation::bilinear};
}

CentreCrop read_crop(const Json& settings, const std::string& origin) {
  const std::array<int, 3> shape = settings.at("input_size");
  const std::string filter = settings.at("interpolation");
  const double share = settings.at("crop_pct");
  if (shape[0] != 3 || shape[1] != shape[2] || shape[1] < kMinInputSize || shape[1] > kMaxInputSize ||
      share < 0.1 || share > 1 || (filter != "bicubic" && filter != "bilinear") ||
      settings.value("crop_mode", "center") != "center") {
    throw ModelError(
        origin, " asks for other preprocessing than a bilinear or bicubic resize and a square centre crop");
  }
  return {shape[1], share, filter == "bicubic" ? Interpolation::bicubic : Interpolation::bilinear,
          checked_normalisation({settings.at("mean"), settings.at("std")}, origin)};
}

Json describe_crop(const CentreCrop& crop) {
  return {{"input_size", {3, crop.size, crop.size}},
          {"crop_pct", crop.share},
          {"interpolation", crop.interpolation == Interpolation::bicubic ? "bicubic" : "bilinear"},
          {"mean", crop.normalisation.mean},
          {"std", crop.normalisation.deviation}};
}

std::vector<std::string> read_class_names(const fs::path& path) {
  std::vector<std::string> names;
  if (lower_case(path.extension().string()) != ".json") {
    for_each_line(path,
                  [&](int64_t /*number*/, std::string_view line) { names.push_back(unquoted(trim(line))); });
    while (!names.empty() && names.back().empty()) names.pop_back();
    if (const auto blank = std::find(names.begin(), names.end(), ""); blank != names.end()) {
      throw InputError(path.string(), ", line ", blank - names.begin() + 1, ": a class has no name");
    }
  } else {
    const Json stored = read_json(path);
    names = reading_fields_of(path, [&] {
      return stored.is_array()
                 ? stored.get<std::vector<std::string>>()
                 : read_labels(stored.contains("id2label") ? stored : Json{{"id2label", stored}});
    });
    // ImageNet's entries list synonyms, as in "tabby, tabby cat".
    for (std::string& name : names)
      name = stored.contains("id2label") ? name.substr(0, name.find(", ")) : name;
  }
  if (names.empty()) throw InputError(path.string(), " names no class");
  return names;
}

}  // namespace offramp
