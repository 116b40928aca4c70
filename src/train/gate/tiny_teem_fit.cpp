#include "train/gate/tiny_teem_fit.h"

#include <ATen/CPUGeneratorImpl.h>
#include <ATen/TensorOperators.h>
#include <ATen/ops/binary_cross_entropy_with_logits.h>
#include <ATen/ops/cat.h>
#include <ATen/ops/from_blob.h>
#include <ATen/ops/linear.h>
#include <ATen/ops/rand.h>
#include <ATen/ops/randn.h>
#include <ATen/ops/searchsorted.h>
#include <ATen/ops/smooth_l1_loss.h>
#include <ATen/ops/zeros.h>
#include <ATen/ops/zeros_like.h>

#include "gate/stored_tiny_teem.h"
#include "offramp/error.h"
#include "train/native/optimisers.h"

namespace offramp {
namespace {

constexpr int kBatch = 512, kSteps = 2500;
// With a few scenes to learn from, the networks would sooner recognise each camera than what a mistake looks
// like. Noise on the features, most of all on those of the context, and decay hold them back.
constexpr float kJitter = 0.25F, kContextJitter = 2.5F, kDecay = 0.002F;

struct Layer {
  at::Tensor weight, bias;
};
using Layers = std::array<Layer, TinyTeem::kLayers>;

/// The first layer takes features less their `mean` and over their `deviation`.
Layers first_weights(int subject, const TinyTeem* start, const at::Tensor& mean, const at::Tensor& deviation,
                     at::Generator& random) {
  Layers layers;
  for (int index = 0, inputs = GateFeatures::kCounts[subject]; index < TinyTeem::kLayers;
       inputs = TinyTeem::outputs(subject, index++)) {
    const int outputs = TinyTeem::outputs(subject, index);
    auto& [weight, bias] = layers[index];
    std::tie(weight, bias) =
        start != nullptr
            ? to_tensors(start->networks[subject][index])
            : std::pair(at::randn({outputs, inputs}, random) * std::sqrt(0.5 / inputs), at::zeros({outputs}));
  }
  if (start != nullptr)
    layers[0] = {layers[0].weight * deviation, layers[0].bias + layers[0].weight.mv(mean)};
  return layers;
}

TinyTeem::Network fit_network(const at::Tensor& rows, int subject, const TinyTeem* start,
                              at::Generator& random, const std::function<void()>& pause) {
  const int steps = kSteps / (subject == kWholeFrame ? 4 : 1) / (start != nullptr ? 8 : 1);
  const at::Tensor features = rows.narrow(1, 0, GateFeatures::kCounts[subject]);
  const at::Tensor truth = rows.narrow(1, features.size(1), TinyTeem::outputs(subject));
  const at::Tensor weights_so_far = rows.select(1, -1).cumsum(0, at::kDouble);
  const auto draw = [&](int count) {
    return at::searchsorted(weights_so_far, at::rand({count}, random, at::kDouble) * weights_so_far[-1]);
  };
  const at::Tensor sample = draw(32 * kBatch);
  const at::Tensor mean = features.index_select(0, sample).mean(0);
  const at::Tensor deviation = features.index_select(0, sample).std(0) + 0.05;
  Layers layers = first_weights(subject, start, mean, deviation, random);
  if (start == nullptr && subject != kEdges)
    layers.back().bias = truth.index_select(0, sample).mean(0).logit(1e-6);

  std::vector<at::Tensor> parameters, anchors;
  for (const auto& [weight, bias] : layers) {
    parameters.insert(parameters.end(), {weight, bias});
    anchors.push_back(start != nullptr ? weight.clone() : at::zeros_like(weight));
  }
  Adam adam({{parameters, start != nullptr ? 0.0005 : 0.005}}, steps);
  const at::Tensor jitter = at::randn({16, kBatch, features.size(1)}, random) * kJitter;
  if (subject != kEdges) jitter.narrow(2, 1, GateFeatures::kContextCount - 1).mul_(kContextJitter / kJitter);
  for (int step = 0; step < steps; ++step) {
    pause();
    const at::Tensor batch = draw(kBatch);
    adam.step([&] {
      at::Tensor values =
          (features.index_select(0, batch) - mean) / deviation + jitter[step % jitter.size(0)];
      for (const Layer& layer : layers) {
        values = at::linear(&layer == &layers.front() ? values : values.relu(), layer.weight, layer.bias);
      }
      return subject == kEdges ? at::smooth_l1_loss(values, truth.index_select(0, batch))
                               : at::binary_cross_entropy_with_logits(values, truth.index_select(0, batch));
    });
    for (int index = 0; index < TinyTeem::kLayers; ++index) {
      layers[index].weight.lerp_(anchors[index], kDecay * (1 - static_cast<double>(step) / steps));
    }
  }

  layers[0].weight = layers[0].weight / deviation;
  layers[0].bias = layers[0].bias - layers[0].weight.mv(mean);
  TinyTeem::Network network;
  std::ranges::transform(layers, network.begin(),
                         [](const Layer& layer) { return to_layer(layer.weight, layer.bias); });
  return network;
}

}  // namespace

TinyTeem fit_tiny_teem(std::span<const Examples> scenes, const TinyTeem* start, uint64_t seed,
                       const std::function<void()>& pause) {
  at::Generator random = at::detail::createCPUGenerator(seed);
  TinyTeem exit;
  for (int subject = 0; subject < kSubjects; ++subject) {
    const int width = GateFeatures::kCounts[subject] + TinyTeem::outputs(subject) + 1;
    std::vector<at::Tensor> parts;
    for (const Examples& scene : scenes) {
      const std::vector<float>& rows = scene.rows[subject];
      parts.push_back(at::from_blob(const_cast<float*>(rows.data()), {std::ssize(rows) / width, width}));
    }
    const at::Tensor rows = at::cat(parts);
    if (rows.size(0) == 0 && start == nullptr)
      throw InputError("the footage has too few objects to train a fresh ", TinyTeem::kName);
    exit.networks[subject] =
        rows.size(0) == 0 ? start->networks[subject] : fit_network(rows, subject, start, random, pause);
  }
  return exit;
}

}  // namespace offramp
