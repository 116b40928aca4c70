#include "serve/handover.h"

#include <ATen/ops/stack.h>

#include "backends/native/nets/native_classifier.h"
#include "backends/native/ops/tensors.h"
#include "media/pictures.h"

namespace offramp {
namespace {

constexpr int64_t kLargestBatch = 64;
constexpr int64_t kMostJpegPixels = int64_t{1} << 25;

/// [1, S, S, 3] bytes: the network's input before it is normalised.
at::Tensor crop_of(const CentreCrop& crop, const FrameView& picture) {
  CentreCrop plain = crop;
  plain.normalisation = {{0, 0, 0}, {1 / 255.0F, 1 / 255.0F, 1 / 255.0F}};
  return plain(picture, crop.size).permute({0, 2, 3, 1}).round_().to(at::kByte);
}

at::Tensor from_crop(const CentreCrop& crop, const at::Tensor& bytes) {
  at::Tensor input = borrow_maps(1, 3, crop.size, crop.size);
  const Size size{crop.size, crop.size};
  preprocess(FrameView::packed(bytes.const_data_ptr<uint8_t>(), size), {size, size}, crop.normalisation,
             input.mutable_data_ptr<float>());
  return input;
}

/// Each channel is spread over the bytes' whole range.
void write_features(const ResumePoint& input, WireMessage& message) {
  const at::Tensor values = to_host(input.maps).permute({0, 2, 3, 1});
  const at::Tensor low = values.amin({1, 2});
  const at::Tensor step = values.amax({1, 2}).sub(low).div(255).clamp_min(1e-20);
  message.tensors["features"] = {values.sub(low).div(step).round().to(at::kByte)};
  message.tensors["ranges"] = {at::stack({low, step}, 1)};
  message.fields["parameters"]["stage"] = input.stage;
}

/// An axis of -1 may have any length.
at::Tensor numbers(const WireMessage& message, const std::string& name, at::ScalarType type,
                   at::IntArrayRef shape) {
  if (!message.tensors.contains(name)) throw InputError("the input ", name, " is missing");
  const at::Tensor& tensor = message.tensors.at(name).numbers;
  const auto fits = [](int64_t wanted, int64_t got) { return wanted == -1 || wanted == got; };
  if (!tensor.defined() || tensor.scalar_type() != type || !std::ranges::equal(shape, tensor.sizes(), fits))
    throw InputError("the input ", name, " must be ", type == at::kByte ? "UINT8 " : "FP32 ", shape);
  if (type == at::kFloat && !(tensor.abs().max().item<float>() < 1e6))
    throw InputError("the input ", name, " holds NaN or huge values");
  return tensor;
}

std::vector<ReceivedInput> each_of(int64_t count, int stage,
                                   const std::function<at::Tensor(int64_t)>& decode) {
  std::vector<ReceivedInput> inputs;
  inputs.reserve(checked("the batch size", count, 1, kLargestBatch));
  for (int64_t row = 0; row < count; ++row) inputs.push_back({stage, [=] { return decode(row); }});
  return inputs;
}

std::vector<ReceivedInput> read_features(const ModelParts& model, const WireMessage& message) {
  const Json parameters = message.fields.value("parameters", Json::object());
  if (!parameters.contains("fingerprint") || !parameters.contains("stage"))
    throw InputError("features need the parameters fingerprint and stage");
  const int stage = checked<int>("the stage", parameters["stage"], 0,
                                 std::ranges::min(model.exits().back().site.taps, {}, &Tap::stage).stage);
  const auto [channels, fingerprint, stride] = model.network.backbone->stages()[stage];
  const int64_t side = (model.crop().size + stride - 1) / stride;
  const at::Tensor bytes = numbers(message, "features", at::kByte, {-1, side, side, channels});
  const at::Tensor ranges = numbers(message, "ranges", at::kFloat, {bytes.size(0), 2, channels});
  return each_of(bytes.size(0), stage, [bytes, ranges](int64_t row) {
    return ranges[row][0]
        .addcmul(bytes.narrow(0, row, 1).to(at::kFloat), ranges[row][1])
        .permute({0, 3, 1, 2});
  });
}

}  // namespace

std::string wire_fingerprint(const EarlyExitModel& model) {
  return Hash().add(parts_of(model).identity).add(dump_json(describe_crop(parts_of(model).crop()))).hex();
}

WireMessage write_handover(const EarlyExitModel& model, const Handover& input) {
  constexpr int64_t kNever = INT64_MAX;
  const CentreCrop& crop = parts_of(model).crop();
  const ResumePoint point = resume_point(input.pass, input.row);
  const int64_t jpeg_bytes = input.picture.jpeg ? std::ssize(*input.picture.jpeg) : kNever;
  const int64_t crop_bytes = int64_t{3} * crop.size * crop.size;
  const int64_t feature_bytes = point.stage >= 0 ? point.maps.numel() + 8 * point.maps.size(1) : kNever;
  WireMessage message;
  message.fields["parameters"]["fingerprint"] = wire_fingerprint(model);
  if (feature_bytes < std::min(jpeg_bytes, crop_bytes)) {
    write_features(point, message);
  } else if (jpeg_bytes < crop_bytes) {
    message.tensors["jpeg"].strings = {*input.picture.jpeg};
  } else {
    message.tensors["crop"] = {crop_of(crop, input.picture.view)};
  }
  return message;
}

Json describe_inputs(const EarlyExitModel& model) {
  const int size = parts_of(model).crop().size;
  const auto input = [](const char* name, const char* datatype, const std::vector<int>& shape) {
    return Json{{"name", name}, {"datatype", datatype}, {"shape", shape}};
  };
  return {input("pixels", "UINT8", {-1, -1, -1, 3}),    input("jpeg", "BYTES", {-1}),
          input("crop", "UINT8", {-1, size, size, 3}),  input("normalised", "FP32", {-1, 3, size, size}),
          input("features", "UINT8", {-1, -1, -1, -1}), input("ranges", "FP32", {-1, 2, -1})};
}

std::vector<ReceivedInput> read_handover(const EarlyExitModel& model, const WireMessage& message) {
  const CentreCrop& crop = parts_of(model).crop();
  const auto is_only = [&](const char* name) {
    return message.tensors.size() == 1 && message.tensors.contains(name);
  };
  if (message.tensors.size() == 2 && message.tensors.contains("features"))
    return read_features(parts_of(model), message);
  if (is_only("jpeg")) {
    const std::vector<std::string>& files = message.tensors.at("jpeg").strings;
    if (files.empty()) throw InputError("the input jpeg must be BYTES");
    return each_of(std::ssize(files), -1, [&](int64_t row) {
      return crop(upright_jpeg(files[row], crop.decoding_size(), kMostJpegPixels).view, crop.size);
    });
  }
  if (is_only("pixels")) {
    const at::Tensor pixels = numbers(message, "pixels", at::kByte, {-1, -1, -1, 3});
    const Size size{static_cast<int>(pixels.size(2)), static_cast<int>(pixels.size(1))};
    return each_of(pixels.size(0), -1, [&crop, pixels, size](int64_t row) {
      return crop(FrameView::packed(pixels[row].const_data_ptr<uint8_t>(), size), crop.size);
    });
  }
  if (is_only("crop")) {
    const at::Tensor crops = numbers(message, "crop", at::kByte, {-1, crop.size, crop.size, 3});
    return each_of(crops.size(0), -1, [&crop, crops](int64_t row) { return from_crop(crop, crops[row]); });
  }
  if (is_only("normalised")) {
    const at::Tensor inputs = numbers(message, "normalised", at::kFloat, {-1, 3, crop.size, crop.size});
    return each_of(inputs.size(0), -1,
                   [inputs](int64_t row) { return channels_last(inputs.narrow(0, row, 1)); });
  }
  throw InputError("expected one input, of pixels, jpeg, crop and normalised, or features with their ranges");
}

}  // namespace offramp
