#include "backends/native/nets/mobilenet_v2.h"

#include "backends/native/nets/read_layers.h"
#include "backends/native/ops/inverted_residual.h"

namespace offramp {
namespace {

struct Group {
  int blocks;
  int64_t stride;
};

constexpr Group kGroups[] = {{1, 1}, {2, 2}, {3, 2}, {4, 2}, {3, 1}, {3, 2}, {1, 1}};

struct LayerNames {
  std::string conv, norm;
};

/// Where one library keeps each layer.
struct Layout {
  LayerNames stem, head;
  std::string classifier;
  /// A block's expansion (unless it is the first), depthwise and projection layers.
  std::vector<LayerNames> (*block)(int index, int group, int within);
  const char* library;
};

std::vector<LayerNames> timm_block(int index, int group, int within) {
  const std::string at = concat("blocks.", group, ".", within, ".");
  if (index == 0) return {{at + "conv_dw", at + "bn1"}, {at + "conv_pw", at + "bn2"}};
  return {{at + "conv_pw", at + "bn1"}, {at + "conv_dw", at + "bn2"}, {at + "conv_pwl", at + "bn3"}};
}

std::vector<LayerNames> torchvision_block(int index, int /*group*/, int /*within*/) {
  const std::string at = concat("features.", index + 1, ".conv.");
  if (index == 0) return {{at + "0.0", at + "0.1"}, {at + "1", at + "2"}};
  return {{at + "0.0", at + "0.1"}, {at + "1.0", at + "1.1"}, {at + "2", at + "3"}};
}

Layout layout_of(const Weights& weights) {
  if (weights.has("conv_stem"))
    return {{"conv_stem", "bn1"}, {"conv_head", "bn2"}, "classifier", timm_block, "timm"};
  return {{"features.0.0", "features.0.1"},
          {"features.18.0", "features.18.1"},
          weights.has("classifier.1") ? "classifier.1" : "classifier",
          torchvision_block,
          "torchvision"};
}

class MobileNetV2 : public Backbone {
 public:
  MobileNetV2(const Weights& weights, const Hash& read_so_far, const Layout& layout, const Backend& backend) {
    const auto read = [&](const LayerNames& names, const ConvShape& shape) {
      return read_conv(weights[names.conv], weights[names.norm], shape, BatchNorm{}.epsilon);
    };
    int64_t channels = ends_.emplace_back(read(layout.stem, {3, 3, 2, Activation::relu6}), backend).outputs();
    int64_t stride = 2;
    for (int group = 0; group < std::ssize(kGroups); ++group) {
      stride *= kGroups[group].stride;
      for (int within = 0; within < kGroups[group].blocks; ++within) {
        const std::vector<LayerNames> names = layout.block(static_cast<int>(blocks_.size()), group, within);
        std::optional<ConvSpec> expand;
        if (names.size() == 3) expand = read(names[0], {channels, 1, 1, Activation::relu6});
        const int64_t wide = expand ? expand->weight.size(0) : channels;
        const ConvSpec depthwise =
            read(names.end()[-2], {1, 3, within == 0 ? kGroups[group].stride : 1, Activation::relu6, wide});
        channels = blocks_.emplace_back(expand, depthwise, read(names.back(), {wide, 1}), backend).outputs();
        stages_.push_back({channels, read_so_far.hex(), stride});
      }
    }
    channels = ends_.emplace_back(read(layout.head, {channels, 1, 1, Activation::relu6}), backend).outputs();
    stages_.push_back({channels, read_so_far.hex(), stride});
  }

  at::Tensor run_stage(int stage, const at::Tensor& input) const override {
    if (stage == std::ssize(blocks_)) return ends_.back()(input);
    return blocks_[stage](stage == 0 ? ends_.front()(input) : input);
  }

 private:
  std::vector<Conv> ends_;  // The stem, and the last 1x1 convolution.
  std::vector<InvertedResidual> blocks_;
};

}  // namespace

bool is_mobilenet_v2(const Weights& weights) {
  return weights.has("features.17.conv.1.0") ||
         (weights.has("conv_stem") && weights.has("blocks.6.0.conv_pwl"));
}

Network make_mobilenet_v2(const Weights& weights, const ModelConfig& config, const Backend& backend) {
  config.check_architecture(
      {"mobilenetv2_035", "mobilenetv2_050", "mobilenetv2_075", "mobilenetv2_100", "mobilenetv2_140"});
  const Layout layout = layout_of(weights);
  Hash hash;
  Network network{std::make_unique<MobileNetV2>(weights.hashing_into(hash), hash, layout, backend)};
  network.classifier = {.layer = layout.classifier,
                        .library = layout.library,
                        .branch_stages = {10, 6, 12},
                        .middle_stages = {12, 15}};
  return network;
}

}  // namespace offramp
