#include <c10/core/GradMode.h>

#include "base/files.h"
#include "base/text.h"
#include "nets/detr.h"
#include "nets/model_parts.h"
#include "ops/thread_scope.h"
#include "store/catalogue.h"

namespace offramp {
namespace {

struct Architecture {
  const char* name;
  bool (*recognises)(const Weights&);
  Network (*make)(const Weights&, const ModelConfig&, Engine);
};

constexpr Architecture kArchitectures[] = {
    {"DETR as transformers saves it", is_detr, make_detr},
};

Network make_network(const fs::path& path, const ModelConfig& config, Engine engine) {
  const TensorMap tensors = read_safetensors(path).tensors;
  const Weights weights(tensors, path.string());
  std::vector<std::string> supported;
  for (const Architecture& architecture : kArchitectures) {
    if (architecture.recognises(weights)) {
      return reading_fields_of(config.origin, [&] { return architecture.make(weights, config, engine); });
    }
    supported.emplace_back(architecture.name);
  }
  throw ModelError(path.string(), " has a layout that Offramp does not support",
                   tensors.empty() ? "" : " (its first tensor is " + tensors.begin()->first + ")",
                   "; supported: ", join(supported));
}

void complete_labels(ModelConfig& config, int class_count) {
  if (config.labels.empty()) {
    for (int id = 0; id < class_count; ++id) config.labels.push_back(std::to_string(id));
  } else if (std::ssize(config.labels) != class_count) {
    throw ModelError(config.origin, " names ", config.labels.size(), " classes, but the weights have ",
                     class_count);
  }
}

/// A model's own exits must all fit. Of those shipped for other models, it takes the ones that do.
void attach_exits(EarlyExitModel::Parts& parts, const ExitsFile& file, bool own, Engine engine) {
  const Weights weights(file.tensors, file.origin);
  const auto& stages = parts.network.backbone->stages();
  reading_fields_of(file.origin, [&] {
    for (const Json& exit : file.description.at("exits")) {
      const std::string name = exit.at("name");
      const size_t stage = exit.at("stage");
      if (stage >= stages.size() || exit.at("fingerprint") != stages[stage].fingerprint) {
        if (!own) continue;
        throw ModelError(file.origin, " was trained on other weights than ", parts.files.weights.string(),
                         ": the fingerprint of ", name, " differs");
      }
      if (exit.at("kind") == "teem") {
        parts.teems.try_emplace(static_cast<int>(stage), weights[name], stages[stage].channels, engine);
      }
    }
  });
}

}  // namespace

Precision parse_precision(const std::string& name) {
  if (name == "auto") return Precision::automatic;
  if (name == "f32") return Precision::f32;
  throw InputError("the precision '", name, "' is not supported; expected auto or f32");
}

void check_device(const std::string& name) {
  if (name != "cpu") throw InputError("the device '", name, "' is not supported; expected cpu");
}

EarlyExitModel EarlyExitModel::load(const std::string& name, const LoadOptions& options) try {
  const ThreadScope threads(options.threads);
  const c10::NoGradGuard no_gradients;
  auto parts = std::make_shared<Parts>();
  parts->name = name;
  parts->files = ModelFiles::locate(name, options.progress);
  parts->config = ModelConfig::read(parts->files.weights.parent_path());
  parts->network = make_network(parts->files.weights, parts->config, options.engine);
  complete_labels(parts->config, parts->network.detector->class_count());
  if (parts->files.exits) {
    attach_exits(*parts, *parts->files.exits, true, options.engine);
  } else if (const fs::path shipped = shipped_models_folder() / kDefaultDetector; fs::exists(shipped)) {
    attach_exits(*parts, ExitsFile::read(shipped), false, options.engine);
  }
  return EarlyExitModel(std::move(parts));
} catch (const InputError& error) {
  throw ModelError(error.what());
} catch (const fs::filesystem_error& error) {
  throw ModelError("cannot read ", error.path1().string(), ": ", error.code().message());
}

std::vector<std::string> EarlyExitModel::catalogue() { return catalogue_names(); }

}  // namespace offramp
