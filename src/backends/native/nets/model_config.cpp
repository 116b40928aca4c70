#include "backends/native/nets/model_config.h"

#include "base/files.h"
#include "base/text.h"
#include "models/image_processor.h"
#include "offramp/model.h"

namespace offramp {

ModelConfig ModelConfig::read(const fs::path& folder) {
  ModelConfig config;
  config.origin = (folder / "config.json").string();
  if (fs::exists(config.origin)) config.settings = read_json(config.origin);
  reading_fields_of(config.origin, [&] {
    config.labels = read_labels(config.settings);
    if (config.settings.contains("pretrained_cfg"))
      config.crop = read_crop(config.settings["pretrained_cfg"], config.origin);
  });
  if (const fs::path path = folder / kClassNamesFile; fs::exists(path))
    config.labels = read_class_names(path);
  if (const fs::path path = folder / "preprocessor_config.json"; fs::exists(path)) {
    config.normalisation =
        reading_fields_of(path, [&] { return read_normalisation(read_json(path), true, path); });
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

}  // namespace offramp
