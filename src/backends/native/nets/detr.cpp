#include "backends/native/nets/detr.h"

#include <ATen/ops/arange.h>
#include <ATen/ops/cat.h>
#include <ATen/ops/layer_norm.h>

#include <ATen/ops/stack.h>
#include <ATen/ops/zeros_like.h>

#include <cmath>
#include <numbers>

#include "backends/native/nets/resnet.h"
#include "backends/native/ops/attention.h"
#include "backends/native/ops/cuda.h"

namespace offramp {
namespace {

struct Shape {
  int64_t width;
  int64_t heads;
  Backend backend;
};

class LayerNorm {
 public:
  LayerNorm(const Weights& weights, const Shape& shape)
      : weight_(shape.backend.place_weights(weights.get("weight", {shape.width}).clone())),
        bias_(shape.backend.place_weights(weights.get("bias", {shape.width}).clone())) {}

  at::Tensor operator()(const at::Tensor& tokens) const {
    return at::layer_norm(tokens, weight_.sizes(), weight_, bias_);
  }

 private:
  at::Tensor weight_, bias_;
};

/// Tokens, and the same with their positions added: DETR asks and matches by position, but copies no
/// position.
struct Tokens {
  Tokens(const at::Tensor& values, const at::Tensor& positions)
      : plain(values), placed(values.add(positions)) {}
  at::Tensor plain, placed;
};

class AttentionBlock {
 public:
  AttentionBlock(const Weights& layer, const std::string& name, const Shape& shape)
      : shape_(shape),
        query_(scaled_query(layer[name]["q_proj"], shape)),
        key_(read_linear(layer[name]["k_proj"], shape.width, shape.width, shape.backend)),
        value_(read_linear(layer[name]["v_proj"], shape.width, shape.width, shape.backend)),
        out_(read_linear(layer[name]["out_proj"], shape.width, shape.width, shape.backend)),
        norm_(layer[name + "_layer_norm"], shape) {}

  at::Tensor operator()(const Tokens& asking, const Tokens& asked) const {
    const at::Tensor answers =
        attend(query_(asking.placed), key_(asked.placed), value_(asked.plain), shape_.heads, shape_.backend);
    return norm_(out_(answers, asking.plain));
  }

  at::Tensor operator()(const Tokens& tokens) const { return (*this)(tokens, tokens); }

 private:
  static Linear scaled_query(const Weights& weights, const Shape& shape) {
    const double scale = std::sqrt(static_cast<double>(shape.heads) / static_cast<double>(shape.width));
    return {weights.get("weight", {shape.width, shape.width}).mul(scale),
            weights.get("bias", {shape.width}).mul(scale), shape.backend};
  }

  Shape shape_;
  Linear query_, key_, value_, out_;
  LayerNorm norm_;
};

class FeedForwardBlock {
 public:
  FeedForwardBlock(const Weights& layer, const Shape& shape)
      : widen_(read_linear(layer["fc1"], shape.width, Weights::kAny, shape.backend, Activation::relu)),
        narrow_(read_linear(layer["fc2"], widen_.outputs(), shape.width, shape.backend)),
        norm_(layer["final_layer_norm"], shape) {}

  at::Tensor operator()(const at::Tensor& tokens) const { return norm_(narrow_(widen_(tokens), tokens)); }

 private:
  Linear widen_, narrow_;
  LayerNorm norm_;
};

struct EncoderLayer {
  AttentionBlock attend_self;
  FeedForwardBlock feed_forward;
};

struct DecoderLayer {
  AttentionBlock attend_self, attend_image;
  FeedForwardBlock feed_forward;
};

/// [rows * columns, width]: sines and cosines of the row, then of the column, each scaled to end at 2 pi.
at::Tensor sine_positions(int64_t rows, int64_t columns, int64_t width, at::Device device) {
  const at::TensorOptions floats = at::dtype(at::kFloat).device(device);
  const at::Tensor periods =
      at::arange(width / 4, floats).mul(std::log(1e4) * 4 / static_cast<double>(width)).exp();
  const auto along = [&](int64_t count) {
    const double turn = 2 * std::numbers::pi / (static_cast<double>(count) + 1e-6);
    const at::Tensor angles = at::arange(1, count + 1, floats).mul(turn).unsqueeze(1).div(periods);
    return at::stack({angles.sin(), angles.cos()}, 2).flatten(1);
  };
  const std::array<int64_t, 3> grid{rows, columns, width / 2};
  return at::cat({along(rows).unsqueeze(1).expand(grid), along(columns).unsqueeze(0).expand(grid)}, 2)
      .flatten(0, 1);
}

/// The cost of a frame grows with its length, so a very long one is scaled to fit.
Size input_size(Size frame, int short_side) {
  constexpr int kLongestRatio = 4;
  const double ratio =
      static_cast<double>(std::max(frame.width, frame.height)) / std::min(frame.width, frame.height);
  if (ratio <= kLongestRatio) return scale_short_side(frame, short_side);
  const int longer = kLongestRatio * short_side;
  const int shorter = std::max(1, static_cast<int>(longer / ratio));
  return frame.width > frame.height ? Size{longer, shorter} : Size{shorter, longer};
}

class DetrHead : public DetectorHead {
 public:
  DetrHead(const Weights& weights, int64_t channels, const Shape& shape)
      : projection_(read_conv(weights["model.input_projection"],
                              {.inputs = channels, .size = 1, .outputs = shape.width}),
                    shape.backend),
        queries_(shape.backend.place_weights(
            weights.get("model.query_position_embeddings.weight", {Weights::kAny, shape.width}).clone())),
        last_norm_(weights["model.decoder.layernorm"], shape),
        classes_(read_linear(weights["class_labels_classifier"], shape.width, Weights::kAny, shape.backend)) {
    if (classes_.outputs() < 2) weights.refuse("class_labels_classifier has no class");
    const Weights encoder = weights["model.encoder.layers"];
    for (int index = 0; index < std::max(encoder.count(), 1); ++index) {
      encoder_.push_back({{encoder[index], "self_attn", shape}, {encoder[index], shape}});
    }
    const Weights decoder = weights["model.decoder.layers"];
    for (int index = 0; index < std::max(decoder.count(), 1); ++index) {
      const Weights layer = decoder[index];
      decoder_.push_back({{layer, "self_attn", shape}, {layer, "encoder_attn", shape}, {layer, shape}});
    }
    for (int index = 0; index < 3; ++index) {
      const bool last = index == 2;
      box_layers_.push_back(read_linear(weights["bbox_predictor.layers"][index], shape.width,
                                        last ? 4 : shape.width, shape.backend,
                                        last ? Activation::none : Activation::relu));
    }
  }

  std::vector<Detection> detect(std::span<const at::Tensor> features, Size input) const override {
    const at::Tensor& maps = features.back();
    const at::Tensor objects = results_to_host(
        maps.is_cuda() ? graphs_.run(0, maps, [&](const at::Tensor& in) { return predict(in); })
                       : predict(maps))[0];
    // The last class means "no object".
    const auto [scores, class_ids] = objects.slice(1, 4).softmax(1).narrow(1, 0, class_count()).max(1);
    const at::Tensor boxes = objects.slice(1, 0, 4).sigmoid().contiguous();

    std::vector<Detection> detections;
    for (int64_t query = 0; query < objects.size(0); ++query) {
      const float* centred = boxes.const_data_ptr<float>() + 4 * query;
      const Box box{centred[0] - centred[2] / 2, centred[1] - centred[3] / 2, centred[0] + centred[2] / 2,
                    centred[1] + centred[3] / 2};
      detections.push_back(
          {.box = box.scaled(static_cast<float>(input.width), static_cast<float>(input.height)),
           .score = scores.const_data_ptr<float>()[query],
           .class_id = static_cast<int>(class_ids.const_data_ptr<int64_t>()[query])});
    }
    return detections;
  }

  int class_count() const override { return static_cast<int>(classes_.outputs() - 1); }

  Resampling resampling(Size frame, int short_side) const override {
    const Size size = input_size(frame, short_side);
    return {size, size};
  }

 private:
  /// [1, queries, 4 + classes + 1] logits: of the box, and then of the class.
  at::Tensor predict(const at::Tensor& maps) const {
    const at::Tensor objects = decode(encode(maps));
    at::Tensor boxes = objects;
    for (const Linear& layer : box_layers_) boxes = layer(boxes);
    return at::cat({boxes, classes_(objects)}, 1).unsqueeze(0);
  }

  Tokens encode(const at::Tensor& maps) const {
    const at::Tensor positions =
        sine_positions(maps.size(2), maps.size(3), queries_.size(1), maps.device()).to(maps.scalar_type());
    at::Tensor tokens = projection_(maps).permute({0, 2, 3, 1}).flatten(0, 2);
    for (const EncoderLayer& layer : encoder_)
      tokens = layer.feed_forward(layer.attend_self({tokens, positions}));
    return {tokens, positions};
  }

  at::Tensor decode(const Tokens& image) const {
    at::Tensor objects = at::zeros_like(queries_);
    for (const DecoderLayer& layer : decoder_) {
      objects = layer.attend_self({objects, queries_});
      objects = layer.feed_forward(layer.attend_image({objects, queries_}, image));
    }
    return last_norm_(objects);
  }

  Conv projection_;
  at::Tensor queries_;
  std::vector<EncoderLayer> encoder_;
  std::vector<DecoderLayer> decoder_;
  LayerNorm last_norm_;
  Linear classes_;
  std::vector<Linear> box_layers_;
  GraphCache graphs_;
};

/// These settings change the arithmetic without changing any tensor's shape.
void check_supported(const ModelConfig& config) {
  const Json supported = {{"model_type", "detr"},
                          {"dilation", false},
                          {"position_embedding_type", "sine"},
                          {"activation_function", "relu"}};
  for (const auto& setting : supported.items()) {
    if (const Json found = config.settings.value(setting.key(), setting.value()); found != setting.value()) {
      throw ModelError(config.origin, " sets ", setting.key(), " to ", found,
                       "; Offramp's DETR supports only ", setting.value());
    }
  }
}

}  // namespace

bool is_detr(const Weights& weights) { return weights.has("model.query_position_embeddings"); }

Network make_detr(const Weights& weights, const ModelConfig& config, const Backend& backend) {
  check_supported(config);
  const int64_t width = weights.get("model.decoder.layernorm.weight", {Weights::kAny}).size(0);
  const int64_t heads = config.settings.value("encoder_attention_heads", 8);
  if (heads < 1 || width % heads != 0 || width % 4 != 0 ||
      heads != config.settings.value("decoder_attention_heads", 8)) {
    throw ModelError(config.origin, ": the encoder and decoder need one number of heads that divides ",
                     width);
  }
  Network network{make_resnet(weights["model.backbone.conv_encoder.model"], {backend})};
  network.detector = std::make_unique<DetrHead>(weights, network.backbone->stages().back().channels,
                                                Shape{width, heads, backend});
  return network;
}

}  // namespace offramp
