#include "backends/native/nets/region_proposals.h"

#include <ATen/ops/cat.h>

#include "backends/native/nets/box_coding.h"
#include "backends/native/nets/network.h"
#include "backends/native/ops/tensors.h"
#include "track/nms.h"

namespace offramp {
namespace {

constexpr int kLevels = 5;
constexpr size_t kMostAnchors = 1000;
constexpr int kUsualProposals = 1000;
constexpr float kOverlap = 0.7F;
constexpr float kSmallestSide = 1e-3F;

std::vector<std::vector<Box>> read_anchors(const ModelConfig& config) {
  const auto sizes =
      config.settings.value("anchor_sizes", std::vector<std::vector<float>>{{32}, {64}, {128}, {256}, {512}});
  const auto ratios = config.settings.value("aspect_ratios", std::vector<float>{0.5, 1, 2});
  std::vector<std::vector<Box>> levels;
  for (const std::vector<float>& level : sizes) {
    if (sizes.size() != kLevels || level.size() != sizes[0].size()) break;
    checked<size_t>("the number of anchors at each place", level.size() * ratios.size(), 0, kMostAnchors);
    std::vector<Box>& anchors = levels.emplace_back();
    for (const float ratio : ratios) {
      const float tall = std::sqrt(checked("an aspect ratio", ratio, 1e-3, 1e3));
      for (const float size : level) {
        const float right = std::nearbyint(1 / tall * checked("an anchor size", size, 1, 1e5) / 2);
        const float bottom = std::nearbyint(tall * size / 2);
        anchors.push_back({-right, -bottom, right, bottom});
      }
    }
  }
  if (levels.size() != kLevels)
    throw ModelError(config.origin, ": anchor_sizes needs ", kLevels, " lists of one length");
  return levels;
}

ConvSpec read_predictor(const Weights& head, int64_t channels, int64_t anchors) {
  const ConvSpec objectness = read_conv(head["cls_logits"], {channels, 1});
  if (objectness.weight.size(0) != anchors) {
    head.refuse(concat("cls_logits has ", objectness.weight.size(0), " anchors at each place, not ", anchors,
                       "; give anchor_sizes and aspect_ratios in a config.json beside it"));
  }
  const ConvSpec deltas =
      read_conv(head["bbox_pred"], {.inputs = channels, .size = 1, .outputs = 4 * anchors});
  return {at::cat({objectness.weight, deltas.weight}),
          at::cat({head.get("cls_logits.bias", {anchors}), head.get("bbox_pred.bias", {4 * anchors})})};
}

}  // namespace

RegionProposals::RegionProposals(const Weights& weights, int64_t channels, const ModelConfig& config,
                                 const Backend& backend)
    : anchors_(read_anchors(config)),
      count_(
          checked("the number of proposals", config.settings.value("proposals", kUsualProposals), 1, 10000)),
      hidden_(read_conv(weights[weights.has("head.conv.0") ? "head.conv.0.0" : "head.conv"],
                        {channels, 3, 1, Activation::relu}),
              backend),
      predictor_(read_predictor(weights["head"], hidden_.outputs(), std::ssize(anchors_[0])), backend) {}

void RegionProposals::add_candidates(const at::Tensor& maps, int level, Size stride, Size input,
                                     std::vector<Detection>& candidates) const {
  const at::Tensor predictions = channels_last(results_to_host(predictor_(hidden_(maps))));
  const kernels::InputMap cells = input_map(predictions, 0);
  const int64_t anchors = std::ssize(anchors_[level]);
  const at::Tensor objectness = predictions.narrow(1, 0, anchors).permute({0, 2, 3, 1}).flatten();
  const auto [logits, places] =
      objectness.topk(std::min<int64_t>(std::max(count_, kUsualProposals), objectness.numel()));
  for (int64_t rank = 0; rank < places.numel(); ++rank) {
    const int64_t place = places.const_data_ptr<int64_t>()[rank];
    const int64_t y = place / anchors / cells.width;
    const int64_t x = place / anchors % cells.width;
    const Box& anchor = anchors_[level][place % anchors];
    const auto left = static_cast<float>(x * stride.width);
    const auto top = static_cast<float>(y * stride.height);
    const Box box = decode_box({anchor.x1 + left, anchor.y1 + top, anchor.x2 + left, anchor.y2 + top},
                               cells.at(y, x) + anchors + 4 * (place % anchors), 1, 1, input);
    const float score = 1 / (1 + std::exp(-logits.const_data_ptr<float>()[rank]));
    if (box.width() >= kSmallestSide && box.height() >= kSmallestSide)
      candidates.push_back({box, score, level});
  }
}

std::vector<Box> RegionProposals::operator()(std::span<const at::Tensor> levels, Size input) const {
  std::vector<Detection> candidates;
  for (int level = 0; level < kLevels; ++level) {
    // torchvision divides the padded size by the map's, so the last level's stride need not be 64.
    const auto stride = [&](int axis) {
      return static_cast<int>(kFinestStride * levels[0].size(axis) / levels[level].size(axis));
    };
    add_candidates(levels[level], level, {stride(3), stride(2)}, input, candidates);
  }
  std::vector<Box> proposals;
  for (const Detection& kept : suppress_by_class(candidates, kOverlap, count_)) proposals.push_back(kept.box);
  return proposals;
}

}  // namespace offramp
