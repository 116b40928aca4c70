#include "backends/native/store/calibration.h"

#include <ATen/ops/tensor.h>

#include "backends/native/store/exits_file.h"
#include "backends/native/store/weights.h"

namespace offramp {
namespace {

std::vector<float> values_of(const at::Tensor& tensor) {
  return {tensor.const_data_ptr<float>(), tensor.const_data_ptr<float>() + tensor.numel()};
}

}  // namespace

Calibration Calibration::read(const std::filesystem::path& folder) {
  const ExitsFile file = ExitsFile::read(folder, kName);
  const Weights weights(file.tensors, file.origin);
  const Json& json = file.description;
  return reading_fields_of(file.origin, [&] {
    Calibration calibration{json.at("base"), json.at("fingerprint"), {}, json.at("samples"), {}};
    for (const auto& [name, share] : json.at("agreement").items())
      calibration.agreement[parse_precision(name)] = checked<double>("an agreement", share, 0, 1);
    for (const auto& [name, is_signed] : json.at("signed").items()) {
      const at::Tensor mean = weights[name].get("mean", {Weights::kAny});
      calibration.layers[name] = {values_of(mean), values_of(weights[name].get("rms", mean.sizes()).abs()),
                                  is_signed};
    }
    calibration.settings = json.value("settings", Json::object());
    return calibration;
  });
}

void Calibration::write(const std::filesystem::path& folder) const {
  ExitsFile file{{{"base", base},
                  {"fingerprint", fingerprint},
                  {"samples", samples},
                  {"settings", settings},
                  {"signed", Json::object()}},
                 {}};
  for (const auto& [precision, share] : agreement)
    file.description["agreement"][to_string(precision)] = share;
  for (const auto& [name, inputs] : layers) {
    file.description["signed"][name] = inputs.is_signed;
    file.tensors[name + ".mean"] = at::tensor(inputs.mean);
    file.tensors[name + ".rms"] = at::tensor(inputs.root_mean_square);
  }
  file.write(folder, kName);
}

}  // namespace offramp
