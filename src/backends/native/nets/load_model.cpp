#include <c10/core/GradMode.h>

#include "backends/native/nets/choose_backend.h"
#include "backends/native/nets/detr.h"
#include "backends/native/nets/faster_rcnn.h"
#include "backends/native/nets/mobilenet_v2.h"
#include "backends/native/nets/model_parts.h"
#include "backends/native/nets/resnet.h"
#include "backends/native/nets/stored_exits.h"
#include "backends/native/ops/torch_threads.h"
#include "backends/native/store/checkpoint.h"
#include "base/files.h"
#include "base/text.h"
#include "hub/catalogue.h"
#include "models/backends.h"

namespace offramp {
namespace {

struct Architecture {
  const char* name;
  bool (*recognises)(const Weights&);
  Network (*make)(const Weights&, const ModelConfig&, const Backend&);
};

constexpr Architecture kArchitectures[] = {
    {"DETR as transformers saves it", is_detr, make_detr},
    {"torchvision's Faster R-CNN", is_faster_rcnn, make_faster_rcnn},
    {"MobileNetV2", is_mobilenet_v2, make_mobilenet_v2},
    {"ResNet", is_resnet_classifier, make_resnet_classifier},
};

/// The file that training left a setting in, and its value or null.
std::pair<std::string, Json> stored_setting(const ModelFiles& files, const char* name) {
  if (files.exits && files.exits->description.contains(name))
    return {files.exits->origin, files.exits->description[name]};
  if (files.calibration && files.calibration->settings.contains(name))
    return {Calibration::kName, files.calibration->settings[name]};
  return {};
}

CentreCrop choose_crop(const ModelParts& parts, const std::string& library, const LoadOptions& options) {
  if (!options.preprocessing.empty()) return default_crop(options.preprocessing);
  if (const auto crop = stored_setting(parts.files, "preprocessing"); !crop.second.is_null())
    return reading_fields_of(crop.first, [&] { return read_crop(crop.second, crop.first); });
  if (parts.config.crop) return *parts.config.crop;
  if (library.empty()) {
    throw ModelError(
        parts.files.weights.string(),
        " could be timm's or torchvision's, which resize pictures differently; say which with "
        "`--preprocessing timm` or `--preprocessing torchvision`, or put timm's config.json beside it");
  }
  return default_crop(library);
}

EarlyExitModel prepare(const std::string& name, ModelFiles files, const LoadOptions& options,
                       LayerObservers* observers) {
  ModelParts parts;
  parts.name = name;
  parts.files = std::move(files);
  parts.options = options;
  parts.options.progress = ignore_progress;  // The caller's may not outlive this call.
  Backend backend = parts.backend = choose_backend(name, parts.files, options);
  backend.observers = observers;
  parts.config = ModelConfig::read(parts.files.weights.parent_path());
  if (!parts.files.base.empty()) parts.config.settings.update(catalogue_settings(parts.files.base));
  if (options.proposals != 0) parts.config.settings["proposals"] = options.proposals;
  const Weights weights(read_checkpoint(parts.files.weights), parts.files.weights);
  parts.network = make_network(weights, parts.config, backend);
  if (const auto& calibration = parts.files.calibration;
      calibration && calibration->fingerprint != parts.network.backbone->stages().back().fingerprint) {
    throw ModelError("the ", Calibration::kName, " of ", name, " was made for other weights than ",
                     parts.files.weights.string());
  }
  if (const auto& layout = parts.network.classifier) {
    parts.config.crop = choose_crop(parts, layout->library, options);
    attach_classifier_exits(parts, weights[layout->layer], backend);
  } else {
    attach_temporal_exits(parts, backend);
  }
  weights.check_all_read();
  if (const auto labels = stored_setting(parts.files, "labels"); !labels.second.is_null())
    parts.config.labels =
        reading_fields_of(labels.first, [&] { return labels.second.get<std::vector<std::string>>(); });
  if (!options.class_names.empty()) {
    parts.config.labels = read_class_names(options.class_names);
    parts.config.origin = options.class_names;
  }
  parts.config.labels = complete_labels(
      parts.config.labels,
      parts.network.detector ? parts.detector().class_count() : parts.exits().back().linear->outputs(),
      parts.config.origin);
  parts.backend.statistics = nullptr;  // They move with the files, and only preparing layers needs them.
  return make_model(std::move(parts));
}

}  // namespace

Network make_network(const Weights& weights, const ModelConfig& config, const Backend& backend) {
  std::vector<std::string> supported;
  for (const Architecture& architecture : kArchitectures) {
    if (architecture.recognises(weights)) {
      Network network =
          reading_fields_of(config.origin, [&] { return architecture.make(weights, config, backend); });
      if (backend.device == Device::cuda) network.backbone = on_cuda(std::move(network.backbone), backend);
      return network;
    }
    supported.emplace_back(architecture.name);
  }
  throw ModelError(weights.summary(),
                   " has a layout that Offramp does not support; supported: ", join(supported));
}

Model open_built_in(const std::string& name, const LoadOptions& options) {
  const ThreadScope threads(torch_threads(options.threads));
  const c10::NoGradGuard no_gradients;
  check_device(to_string(options.device));
  const ModelFiles files = ModelFiles::locate(name, options.progress);
  try {
    return prepare(name, files, options, nullptr);
  } catch (const HalfOverflow&) {
    if (options.precision != Precision::automatic) throw;
    LoadOptions wider = options;
    wider.precision = Precision::f32;
    return prepare(name, files, wider, nullptr);
  }
}

EarlyExitModel ModelParts::on_cpu(Precision precision, ModelFiles others, LayerObservers* observers) const {
  const c10::NoGradGuard no_gradients;
  LoadOptions changed = options;
  changed.precision = precision;
  changed.engine = Engine::tuned;
  changed.device = Device::cpu;
  return prepare(name, std::move(others), changed, observers);
}

}  // namespace offramp
