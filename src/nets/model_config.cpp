#include "nets/model_config.h"

#include "base/files.h"

namespace offramp {
namespace {

std::vector<std::string> read_labels(const Json& settings) {
  std::vector<std::string> labels;
  if (const auto names = settings.find("id2label"); names != settings.end()) {
    for (size_t id = 0; id < names->size(); ++id) labels.push_back(names->at(std::to_string(id)));
  }
  return labels;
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
  for (const float deviation : normalisation.deviation) {
    if (!(deviation > 0)) throw ModelError(path.string(), " has a standard deviation of ", deviation);
  }
  return normalisation;
}

}  // namespace

ModelConfig ModelConfig::read(const fs::path& folder) {
  ModelConfig config;
  config.origin = (folder / "config.json").string();
  if (fs::exists(config.origin)) config.settings = read_json(config.origin);
  config.labels = reading_fields_of(config.origin, [&] { return read_labels(config.settings); });
  if (const fs::path path = folder / "preprocessor_config.json"; fs::exists(path)) {
    config.normalisation = read_normalisation(path);
  }
  return config;
}

}  // namespace offramp
