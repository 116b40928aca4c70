#include "offramp/activation_maps.h"

#include <ATen/ops/tensor.h>
#include <ATen/ops/upsample_bilinear2d.h>

#include "backends/native/nets/model_parts.h"
#include "backends/native/ops/torch_threads.h"

namespace offramp {
namespace {

at::Tensor by_channel(const std::array<float, 3>& values) {
  return at::tensor(at::ArrayRef(values)).view({1, 3, 1, 1});
}

/// `heat` is [1, 1, H, W], from 0 to 1.
Picture tint(const at::Tensor& input, const at::Tensor& heat, const Normalisation& normalisation) {
  const at::Tensor colours =
      input.mul(by_channel(normalisation.deviation)).add(by_channel(normalisation.mean));
  const at::Tensor tinted = colours.lerp(by_channel({1, 0.1F, 0}), heat.mul(0.8));
  const auto pixels = std::make_shared<at::Tensor>(
      tinted[0].mul(255).round().clamp(0, 255).to(at::kByte).permute({1, 2, 0}).contiguous());
  return {FrameView::packed(pixels->const_data_ptr<uint8_t>(), size_of(input)), pixels};
}

}  // namespace

std::vector<ActivationMap> activation_maps(const EarlyExitModel& model, const FrameView& current,
                                           const FrameView& reference, int size, int threads) {
  // Without a floor on the scale, noise would be drawn as strongly as a change.
  constexpr double kFaintest = 1;
  parts_of(model).require_teems();
  if (current.size != reference.size) throw InputError("the two frames differ in size");
  const ThreadScope scope(torch_threads(threads));
  const at::Tensor input = model.preprocess(current, size);
  at::Tensor now = input;
  at::Tensor before = model.preprocess(reference, size);
  std::vector<ActivationMap> maps;
  for (int stage = 0; stage <= model.teem_stages().back(); ++stage) {
    now = model.run_stage(stage, now);
    before = model.run_stage(stage, before);
    if (!parts_of(model).teems.contains(stage)) continue;
    const auto [logits, activation] = parts_of(model).teems.at(stage).explain(now, before);
    at::Tensor heat = activation.sub(activation.median()).clamp_min(0);
    heat = heat.div(std::max(heat.max().item<double>(), kFaintest));
    const int64_t stride = parts_of(model).network.backbone->stages()[stage].stride;
    heat = at::upsample_bilinear2d(heat, {heat.size(2) * stride, heat.size(3) * stride}, false);
    maps.push_back({Teem::name(stage), logits.softmax(1)[0][1].item<double>(),
                    tint(input, heat.narrow(2, 0, input.size(2)).narrow(3, 0, input.size(3)),
                         parts_of(model).config.normalisation)});
  }
  return maps;
}

}  // namespace offramp
