#include "backends/native/nets/classifier_exit.h"

#include <ATen/ops/adaptive_avg_pool2d.h>
#include <ATen/ops/cat.h>
#include <ATen/ops/tensor.h>

#include "backends/native/ops/tensors.h"
#include "base/parallel.h"

namespace offramp {

at::Tensor CentreCrop::operator()(std::span<const FrameView> pictures, int input_size) const {
  at::Tensor input = borrow_maps(std::ssize(pictures), 3, input_size, input_size);
  parallel_tasks(std::ssize(pictures), [&](int64_t index) {
    const FrameView& picture = pictures[index];
    picture.check();
    preprocess(
        picture,
        {scale_short_side(picture.size, resized_side(input_size)), {input_size, input_size}, interpolation},
        normalisation, output_map(input, index).data);
  });
  return input;
}

int ExitSite::last_stage() const {
  return std::max_element(taps.begin(), taps.end(), [](Tap a, Tap b) { return a.stage < b.stage; })->stage;
}

std::vector<ExitInfo> exit_infos(std::span<const ClassifierExit> exits) {
  std::vector<ExitInfo> infos;
  for (size_t exit = 0; exit + 1 < exits.size(); ++exit)
    infos.push_back({exits[exit].cost, exits[exit + 1].cost, exits[exit].evidence});
  return infos;
}

Linear read_exit_layer(const Weights& weights, int64_t features, const Backend& backend) {
  at::Tensor weight = weights.get("linear.weight", {Weights::kAny, features});
  at::Tensor bias = weights.get("linear.bias", {weight.size(0)});
  if (weights.has("norm")) {  // Averaging is linear, so the norm can as well follow the pool.
    const BatchNorm norm = read_norm(weights["norm"], features, BatchNorm{}.epsilon);
    const at::Tensor scale = norm.scale();
    bias = bias.add(weight.mv(norm.bias.sub(norm.mean.mul(scale))));
    weight = weight.mul(scale);
  }
  return {weight, bias, backend};
}

int64_t feature_count(const ExitSite& site, const Backbone& backbone) {
  int64_t count = 0;
  for (const Tap tap : site.taps) count += backbone.stages().at(tap.stage).channels * tap.grid * tap.grid;
  return count;
}

const at::Tensor& ClassifierPass::maps(int size, int stage) {
  std::vector<at::Tensor>& features = features_[size];
  while (std::ssize(features) <= stage) {
    const int first = static_cast<int>(features.size());
    const int last = kept_ != nullptr ? *kept_->lower_bound(first) : first;
    const at::Tensor output =
        backbone_.run_stages(first, last, first == 0 ? input_at_(size) : features.back());
    features.resize(last);
    features.push_back(output);
  }
  return features[stage];
}

std::pair<int, at::Tensor> ClassifierPass::furthest(int size) const {
  const auto found = features_.find(size);
  if (found == features_.end()) return {-1, {}};
  return {static_cast<int>(found->second.size()) - 1, found->second.back()};
}

void ClassifierPass::resume(int size, int stage, at::Tensor maps) {
  features_[size].resize(stage + 1);
  features_[size].back() = std::move(maps);
}

void ClassifierPass::keep_rows(const std::vector<int64_t>& rows) {
  for (auto& [size, features] : features_) {
    for (at::Tensor& maps : features) {
      if (maps.defined()) maps = maps.index_select(0, at::tensor(rows).to(maps.device()));
    }
  }
}

at::Tensor ClassifierPass::pooled(const ExitSite& site) {
  std::vector<at::Tensor> parts;
  parts.reserve(site.taps.size());
  for (const Tap tap : site.taps) {
    parts.push_back(at::adaptive_avg_pool2d(maps(site.size, tap.stage), {tap.grid, tap.grid})
                        .permute({0, 2, 3, 1})
                        .flatten(1));
  }
  return parts.size() == 1 ? parts[0] : at::cat(parts, 1);
}

at::Tensor ClassifierPass::logits(const ClassifierExit& exit) {
  const at::Tensor raw = to_host((*exit.linear)(pooled(exit.site)));
  return exit.temperature == 1 ? raw : raw.div(exit.temperature);
}

}  // namespace offramp
