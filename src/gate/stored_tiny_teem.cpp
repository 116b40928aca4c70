#include "gate/stored_tiny_teem.h"

#include <ATen/ops/from_blob.h>

#include "backends/native/store/exits_file.h"
#include "backends/native/store/weights.h"
#include "hub/catalogue.h"

namespace offramp {
namespace {

constexpr std::array<const char*, kSubjects> kNetworkNames{"tracks", "spots", "frame", "edges"};

}  // namespace

TinyTeem::Layer to_layer(const at::Tensor& weight, const at::Tensor& bias) {
  return {
      Eigen::Map<const Floats>(weight.contiguous().const_data_ptr<float>(), weight.size(0), weight.size(1)),
      Eigen::Map<const Eigen::VectorXf>(bias.contiguous().const_data_ptr<float>(), bias.size(0))};
}

std::pair<at::Tensor, at::Tensor> to_tensors(TinyTeem::Layer layer) {
  return {at::from_blob(layer.weight.data(), {layer.weight.cols(), layer.weight.rows()})
              .t()
              .clone(at::MemoryFormat::Contiguous),
          at::from_blob(layer.bias.data(), {layer.bias.size()}).clone()};
}

std::shared_ptr<const TinyTeem> read_tiny_teem(const std::filesystem::path& folder) try {
  const ExitsFile file =
      ExitsFile::read(folder.empty() ? shipped_models_folder() / TinyTeem::kName : folder, kTinyTeemFile);
  const Weights weights(file.tensors, file.origin);
  const auto exit = std::make_shared<TinyTeem>();
  for (int subject = 0; subject < kSubjects; ++subject) {
    int64_t inputs = GateFeatures::kCounts[subject];
    for (int index = 0; index < TinyTeem::kLayers; ++index) {
      const Weights layer = weights[kNetworkNames[subject]][index];
      const at::Tensor weight = layer.get("weight", {TinyTeem::outputs(subject, index), inputs});
      inputs = weight.size(0);
      exit->networks[subject][index] = to_layer(weight, layer.get("bias", {inputs}));
    }
  }
  weights.check_all_read();
  return exit;
} catch (const InputError& error) {
  throw ModelError(error.what());
}

void write_tiny_teem(const TinyTeem& exit, const std::filesystem::path& folder) {
  ExitsFile file;
  for (int subject = 0; subject < kSubjects; ++subject) {
    for (int index = 0; index < TinyTeem::kLayers; ++index) {
      const std::string name = concat(kNetworkNames[subject], ".", index);
      std::tie(file.tensors[name + ".weight"], file.tensors[name + ".bias"]) =
          to_tensors(exit.networks[subject][index]);
    }
  }
  file.write(folder, kTinyTeemFile);
}

}  // namespace offramp
