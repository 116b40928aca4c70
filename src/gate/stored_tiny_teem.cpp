#include "gate/stored_tiny_teem.h"

#include <cstring>

#include "base/installation.h"
#include "base/tensor_file.h"
#include "gate/version_1.h"

namespace offramp {
namespace {

constexpr std::array<const char*, kSubjects> kNetworkNames{"tracks", "spots", "frame"};
constexpr int kFormatVersion = 2;
constexpr int64_t kWidestLayer = 256;

template <class Number>
using Rows = Eigen::Matrix<Number, Eigen::Dynamic, Eigen::Dynamic, Eigen::RowMajor>;

template <class Number>
constexpr const char* kTypeName = std::is_same_v<Number, float> ? "F32" : "F16";

/// Removes a vector or a matrix from `tensors`.
template <class Number>
Eigen::MatrixXf take(StoredTensors& tensors, const std::string& name, const std::vector<int64_t>& shape,
                     const std::string& origin) {
  const auto stored = tensors.extract(name);
  if (stored.empty()) throw ModelError(origin, " does not fit the network: ", name, " is missing");
  if (stored.mapped().shape != shape || stored.mapped().type != kTypeName<Number>)
    throw ModelError(origin, " does not fit the network: ", name, " has another shape or type");
  Rows<Number> values(shape[0], shape.size() > 1 ? shape[1] : 1);
  std::memcpy(static_cast<void*>(values.data()), stored.mapped().bytes.data(), stored.mapped().bytes.size());
  if (!values.template cast<float>().allFinite())
    throw ModelError(origin, " does not fit the network: ", name, " holds NaN or infinite values");
  return values.template cast<float>();
}

template <class Number>
StoredTensor to_stored(const Eigen::MatrixXf& values, const std::vector<int64_t>& shape) {
  const auto rows = std::make_shared<Rows<Number>>(values.cast<Number>());
  return {kTypeName<Number>,
          shape,
          {reinterpret_cast<uint8_t*>(rows->data()), rows->size() * sizeof(Number)},
          rows};
}

/// Orders a first layer's columns as today's features are. One that it does not know has no weight.
Eigen::MatrixXf by_name(const Eigen::MatrixXf& weight, const std::vector<std::string>& stored,
                        Subject subject, const std::string& origin) {
  const std::vector<std::string> names = feature_names(subject);
  Eigen::MatrixXf ordered = Eigen::MatrixXf::Zero(weight.rows(), std::ssize(names));
  for (int column = 0; column < weight.cols(); ++column) {
    const auto known = std::ranges::find(names, stored[column]);
    if (known == names.end())
      throw ModelError(origin, " needs the feature ", stored[column], "; upgrade Offramp");
    ordered.col(known - names.begin()) = weight.col(column);
  }
  return ordered;
}

/// Removes a subject's layers from `tensors`. The hidden ones may have any width.
TinyTeem::Network take_network(StoredTensors& tensors, Subject subject, int64_t inputs,
                               const std::string& origin) {
  TinyTeem::Network network;
  for (int index = 0; index < TinyTeem::kLayers; ++index) {
    const std::string name = concat(kNetworkNames[subject], ".", index);
    const auto bias = tensors.find(name + ".bias");
    const bool is_hidden = index + 1 < TinyTeem::kLayers && bias != tensors.end();
    const int64_t outputs =
        is_hidden ? std::clamp<int64_t>(bias->second.bytes.size() / sizeof(float), 1, kWidestLayer)
                  : int64_t{kOutcomes};
    network[index] = {take<Eigen::half>(tensors, name + ".weight", {outputs, inputs}, origin),
                      take<float>(tensors, name + ".bias", {outputs}, origin)};
    inputs = outputs;
  }
  return network;
}

std::shared_ptr<const TinyTeem> shipped_tiny_teem() {
  static const auto exit = read_tiny_teem(shipped_models_folder() / TinyTeem::kName);
  return exit;
}

}  // namespace

std::shared_ptr<const TinyTeem> read_tiny_teem(const std::filesystem::path& folder) try {
  const std::string origin = folder / kTinyTeemFile;
  auto [description, tensors] = TrainedFile::read(origin, kFormatVersion);
  const bool is_old = description.at("format_version") == 1;
  const auto exit = std::make_shared<TinyTeem>();
  for (const Subject subject : {kTracks, kSpots, kWholeFrame}) {
    TinyTeem::Network& network = exit->networks[subject];
    if (is_old) {
      network = migrated(subject, take_network(tensors, subject, version_1_features(subject), origin),
                         shipped_tiny_teem()->networks[subject]);
      continue;
    }
    std::vector<std::string> features;
    reading_fields_of(origin, [&, &stored = description] {
      stored.at("features").at(kNetworkNames[subject]).get_to(features);
    });
    network = take_network(tensors, subject, std::ssize(features), origin);
    network[0].weight = by_name(network[0].weight, features, subject, origin);
  }
  if (is_old) std::erase_if(tensors, [](const auto& entry) { return entry.first.starts_with("edges."); });
  if (!tensors.empty())
    throw ModelError(origin, " does not fit the network: it has no layer for ", tensors.begin()->first);
  return exit;
} catch (const InputError& error) {
  throw ModelError(error.what());
}

void write_tiny_teem(const TinyTeem& exit, const std::filesystem::path& folder) {
  TrainedFile file;
  for (const Subject subject : {kTracks, kSpots, kWholeFrame}) {
    file.description["features"][kNetworkNames[subject]] = feature_names(subject);
    for (int index = 0; index < TinyTeem::kLayers; ++index) {
      const std::string name = concat(kNetworkNames[subject], ".", index);
      const auto& [weight, bias] = exit.networks[subject][index];
      file.tensors[name + ".weight"] = to_stored<Eigen::half>(weight, {weight.rows(), weight.cols()});
      file.tensors[name + ".bias"] = to_stored<float>(bias, {bias.size()});
    }
  }
  file.write(folder / kTinyTeemFile, kFormatVersion);
}

std::shared_ptr<const TinyTeem> tiny_teem_of(const ModelInfo& model) {
  return model.trained_gate ? model.trained_gate : shipped_tiny_teem();
}

}  // namespace offramp
