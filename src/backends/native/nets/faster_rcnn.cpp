#include "backends/native/nets/faster_rcnn.h"

#include <ATen/ops/constant_pad_nd.h>
#include <ATen/ops/upsample_nearest2d.h>

#include "backends/native/nets/box_coding.h"
#include "backends/native/nets/region_proposals.h"
#include "backends/native/nets/resnet.h"
#include "backends/native/ops/roi_align.h"
#include "backends/native/ops/tensors.h"
#include "base/parallel.h"
#include "track/nms.h"

namespace offramp {
namespace {

constexpr int kRoiSize = 7;
constexpr int kRoiLevels = 4;

/// Pads the input to a multiple of 32, so that each level of the pyramid is exactly twice the next.
class PaddedBackbone : public Backbone {
 public:
  explicit PaddedBackbone(std::unique_ptr<Backbone> body) : body_(std::move(body)) {
    stages_ = body_->stages();
  }

  at::Tensor run_stage(int stage, const at::Tensor& input) const override {
    const auto missing = [&](int axis) { return round_up(input.size(axis), 32) - input.size(axis); };
    return body_->run_stage(stage,
                            stage == 0 ? at::constant_pad_nd(input, {0, missing(3), 0, missing(2)}) : input);
  }

 private:
  std::unique_ptr<Backbone> body_;
};

at::Tensor doubled(const at::Tensor& maps) {
  if (maps.is_cuda()) return at::upsample_nearest2d(maps, {2 * maps.size(2), 2 * maps.size(3)});
  at::Tensor larger = borrow_maps(1, maps.size(1), 2 * maps.size(2), 2 * maps.size(3));
  larger.unflatten(3, {-1, 2}).unflatten(2, {-1, 2}).copy_(maps.unsqueeze(4).unsqueeze(3));
  return larger;
}

class FeaturePyramid {
 public:
  FeaturePyramid(const Weights& weights, const Backbone& backbone, const Backend& backend) {
    // Since torchvision 0.13 each convolution is the first of a sequence.
    const auto conv = [&](const char* list, int level) {
      return weights[list][level].has("0") ? weights[list][level][0] : weights[list][level];
    };
    for (int level = 0; level < kRoiLevels; ++level) {
      const int64_t width = level == 0 ? Weights::kAny : channels();
      lateral_.emplace_back(
          read_conv(conv("inner_blocks", level),
                    {.inputs = backbone.stages()[level].channels, .size = 1, .outputs = width}),
          backend);
      smooth_.emplace_back(
          read_conv(conv("layer_blocks", level), {.inputs = channels(), .size = 3, .outputs = channels()}),
          backend);
    }
  }

  /// Five levels, finest first.
  std::vector<at::Tensor> operator()(std::span<const at::Tensor> features) const {
    std::vector<at::Tensor> levels(kRoiLevels);
    at::Tensor merged;
    for (int level = kRoiLevels - 1; level >= 0; --level) {
      const at::Tensor above = merged.defined() ? doubled(merged) : merged;
      if (above.defined() && above.sizes().slice(2) != features[level].sizes().slice(2)) {
        throw InputError("detect got features that are not the stages of one pass");
      }
      merged = lateral_[level](features[level], above);
      levels[level] = channels_last(smooth_[level](merged));
    }
    levels.push_back(levels.back().slice(2, 0, INT64_MAX, 2).slice(3, 0, INT64_MAX, 2));
    return levels;
  }

  int64_t channels() const { return lateral_[0].outputs(); }

 private:
  std::vector<Conv> lateral_, smooth_;
};

/// [boxes, 7 * 7 * channels], each box from the level where it spans about as many cells.
at::Tensor pool_regions(std::span<const at::Tensor> levels, const std::vector<Box>& boxes) {
  constexpr float kUsualSide = 224;
  constexpr float kUsualLevel = 4;
  constexpr int kFinest = 2;  // Level n has a stride of 2^n.
  std::vector<PyramidRegion> regions;
  regions.reserve(boxes.size());
  for (const Box& box : boxes) {
    const float wanted = std::floor(kUsualLevel + std::log2(std::sqrt(box.area()) / kUsualSide) + 1e-6F);
    const int level = std::clamp(static_cast<int>(wanted), kFinest, kFinest + kRoiLevels - 1);
    const float scale = std::ldexp(1.0F, -level);
    regions.push_back({level - kFinest, box.scaled(scale, scale)});
  }
  return align_regions(levels, regions, kRoiSize);
}

/// torchvision flattens a region by channel first; ours lie by pixel.
Linear read_region_layer(const Weights& weights, int64_t channels, const Backend& backend) {
  const at::Tensor weight = weights.get("weight", {Weights::kAny, channels * kRoiSize * kRoiSize});
  return {weight.unflatten(1, {channels, -1}).transpose(1, 2).flatten(1),
          weights.get("bias", {weight.size(0)}), backend, Activation::relu};
}

class FasterRcnnHead : public DetectorHead {
 public:
  FasterRcnnHead(const Weights& weights, const Backbone& backbone, const ModelConfig& config,
                 const Backend& backend)
      : pyramid_(weights["backbone.fpn"], backbone, backend),
        proposals_(weights["rpn"], pyramid_.channels(), config, backend),
        first_(read_region_layer(weights["roi_heads.box_head.fc6"], pyramid_.channels(), backend)),
        second_(read_linear(weights["roi_heads.box_head.fc7"], first_.outputs(), Weights::kAny, backend,
                            Activation::relu)),
        classes_(read_linear(weights["roi_heads.box_predictor.cls_score"], second_.outputs(), Weights::kAny,
                             backend)),
        deltas_(read_linear(weights["roi_heads.box_predictor.bbox_pred"], second_.outputs(),
                            4 * classes_.outputs(), backend)) {}

  std::vector<Detection> detect(std::span<const at::Tensor> features, Size input) const override {
    constexpr float kLowestScore = 0.05F;
    constexpr float kSmallestSide = 1e-2F;
    constexpr float kOverlap = 0.5F;
    constexpr size_t kMostDetections = 100;
    const std::vector<at::Tensor> levels = pyramid_(features);
    const std::vector<Box> regions = proposals_(levels, input);
    if (regions.empty()) return {};
    const at::Tensor hidden = second_(first_(pool_regions(levels, regions)));
    const at::Tensor scores = results_to_host(classes_(hidden)).softmax(1);
    const at::Tensor deltas = results_to_host(deltas_(hidden));

    std::vector<Detection> candidates;
    const float* const score = scores.const_data_ptr<float>();
    for (int64_t at = 0; at < scores.numel(); ++at) {
      const int class_id = static_cast<int>(at % class_count());
      if (class_id == 0 || score[at] <= kLowestScore) continue;  // Class 0 is the background.
      const Box box =
          decode_box(regions[at / class_count()], deltas.const_data_ptr<float>() + 4 * at, 10, 5, input);
      if (box.width() >= kSmallestSide && box.height() >= kSmallestSide)
        candidates.push_back({box, score[at], class_id});
    }
    return suppress_by_class(candidates, kOverlap, kMostDetections);
  }

  int class_count() const override { return static_cast<int>(classes_.outputs()); }

  /// torchvision's rule, down to its rounding.
  Resampling resampling(Size frame, int short_side) const override {
    const double longest = std::max(1333.0, short_side * 1333.0 / 800);
    const double scale = std::min(short_side / static_cast<double>(std::min(frame.width, frame.height)),
                                  longest / std::max(frame.width, frame.height));
    const Size size{std::max(1, static_cast<int>(frame.width * scale)),
                    std::max(1, static_cast<int>(frame.height * scale))};
    return {size, size, Interpolation::aliased_bilinear};
  }

 private:
  FeaturePyramid pyramid_;
  RegionProposals proposals_;
  Linear first_, second_, classes_, deltas_;
};

}  // namespace

bool is_faster_rcnn(const Weights& weights) {
  return weights.has("rpn.head") && weights.has("roi_heads.box_predictor");
}

Network make_faster_rcnn(const Weights& weights, const ModelConfig& config, const Backend& backend) {
  constexpr std::pair<const char*, const char*> kRelatives[] = {
      {"roi_heads.mask_head", "Mask R-CNN"},
      {"roi_heads.keypoint_head", "Keypoint R-CNN"},
      {"roi_heads.box_head.0", "version 2 of torchvision's Faster R-CNN"},
      {"backbone.body.0", "Faster R-CNN on a MobileNet"},
      {"backbone.0", "Faster R-CNN without a feature pyramid"}};
  for (const auto& [part, name] : kRelatives) {
    if (weights.has(part))
      throw ModelError(weights.origin(), " is ", name, ", which Offramp does not support");
  }
  const double epsilon =
      checked("norm_epsilon", config.settings.value("norm_epsilon", BatchNorm{}.epsilon), 0, 1);
  Network network{
      std::make_unique<PaddedBackbone>(make_resnet(weights["backbone.body"], {backend, epsilon}))};
  network.detector = std::make_unique<FasterRcnnHead>(weights, *network.backbone, config, backend);
  return network;
}

}  // namespace offramp
