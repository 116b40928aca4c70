#include "backends/native/nets/resnet.h"

namespace offramp {
namespace {

class ResidualBlock {
 public:
  ResidualBlock(const Weights& weights, int64_t inputs, int64_t stride, const LayerSettings& settings) {
    const bool bottleneck = weights.has("conv3");
    const int count = bottleneck ? 3 : 2;
    const bool projects = weights.has("downsample") || stride != 1;
    for (int number = 1; number <= count; ++number) {
      const std::string suffix = std::to_string(number);
      const ConvShape shape{.inputs = number == 1 ? inputs : outputs(),
                            .size = bottleneck && number != 2 ? 1 : 3,
                            .stride = number == count - 1 ? stride : 1,
                            .activation = Activation::relu,
                            .outputs = number == count && !projects ? inputs : Weights::kAny};
      convs_.emplace_back(
          read_conv(weights["conv" + suffix], weights["bn" + suffix], shape, settings.norm_epsilon),
          settings.backend);
    }
    if (projects) {
      const ConvShape shape{.inputs = inputs, .size = 1, .stride = stride, .outputs = outputs()};
      shortcut_.emplace(
          read_conv(weights["downsample.0"], weights["downsample.1"], shape, settings.norm_epsilon),
          settings.backend);
    }
  }

  at::Tensor operator()(const at::Tensor& input) const {
    at::Tensor maps = input;
    for (size_t index = 0; index + 1 < convs_.size(); ++index) maps = convs_[index](maps);
    return convs_.back()(maps, shortcut_ ? (*shortcut_)(input) : input);
  }

  int64_t outputs() const { return convs_.back().outputs(); }

 private:
  std::vector<Conv> convs_;
  std::optional<Conv> shortcut_;
};

class ResNet : public Backbone {
 public:
  ResNet(const Weights& weights, const Hash& read_so_far, const LayerSettings& settings)
      : backend_(settings.backend),
        stem_(read_conv(weights["conv1"], weights["bn1"], {3, 7, 2, Activation::relu}, settings.norm_epsilon),
              backend_) {
    int64_t channels = stem_.outputs();
    for (int stage = 0; stage < 4; ++stage) {
      const Weights layer = weights["layer" + std::to_string(stage + 1)];
      for (int block = 0; block < std::max(layer.count(), 1); ++block) {
        const int64_t stride = stage > 0 && block == 0 ? 2 : 1;
        channels = blocks_[stage].emplace_back(layer[block], channels, stride, settings).outputs();
      }
      stages_.push_back({channels, read_so_far.hex(), kFinestStride << stage});
    }
  }

  at::Tensor run_stage(int stage, const at::Tensor& input) const override {
    at::Tensor maps = stage == 0 ? max_pool(stem_(input), backend_) : input;
    for (const ResidualBlock& block : blocks_[stage]) maps = block(maps);
    return maps;
  }

 private:
  Backend backend_;
  Conv stem_;
  std::array<std::vector<ResidualBlock>, 4> blocks_;
};

}  // namespace

std::unique_ptr<Backbone> make_resnet(const Weights& weights, const LayerSettings& settings) {
  Hash hash;
  return std::make_unique<ResNet>(weights.hashing_into(hash), hash, settings);
}

bool is_resnet_classifier(const Weights& weights) { return weights.has("layer4") && weights.has("fc"); }

Network make_resnet_classifier(const Weights& weights, const ModelConfig& config, const Backend& backend) {
  config.check_architecture({"resnet18", "resnet26", "resnet34", "resnet50", "resnet101", "resnet152",
                             "wide_resnet50_2", "wide_resnet101_2"});
  Network network{make_resnet(weights, {backend})};
  // torchvision's recipes put a dropout before a new last layer.
  network.classifier = {.layer = weights.has("fc.1") ? "fc.1" : "fc",
                        .library = "",
                        .branch_stages = {2, 1},
                        .middle_stages = {2}};
  return network;
}

}  // namespace offramp
