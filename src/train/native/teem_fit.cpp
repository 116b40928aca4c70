#include "train/native/teem_fit.h"

#include <ATen/CPUGeneratorImpl.h>
#include <ATen/ops/binary_cross_entropy_with_logits.h>
#include <ATen/ops/cat.h>
#include <ATen/ops/conv2d.h>
#include <ATen/ops/empty.h>
#include <ATen/ops/full.h>
#include <ATen/ops/ones.h>
#include <ATen/ops/randint.h>
#include <ATen/ops/randn.h>
#include <ATen/ops/randperm.h>
#include <ATen/ops/stack.h>
#include <ATen/ops/zeros.h>

#include <cmath>

#include "backends/native/ops/tensors.h"
#include "base/parallel.h"
#include "offramp/error.h"
#include "offramp/scenery_change.h"
#include "train/native/object_probe.h"
#include "train/native/optimisers.h"
#include "train/native/platt_scaling.h"

// The paper trains each TEEM from random weights on a million pairs, which two cores cannot do in minutes.
// So the attention is fitted in closed form to show where objects came and went, and the classifier starts
// out reading that attention. Cross-entropy then teaches it which of those changes matter.
namespace offramp {
namespace {

constexpr int64_t kWidths[] = {128, 256, 128, 256};  // As in the authors' code.
constexpr int64_t kBatch = 64;
constexpr double kLearningRate = 1e-3;
constexpr double kAttentionGain = 6;  // A typical scenery change then moves the attention from 0.5 to 0.75.
// The maximum passes a gradient only where it is reached, so a few windows stand for the whole map:
// those with the highest attention, the lowest, and some at random.
constexpr int64_t kWindowsOfAKind = 8;
constexpr int64_t kWindows = 3 * kWindowsOfAKind;

class Attention {
 public:
  Attention(const ObjectProbe& probe, int stage)
      : stage_(stage), reading_(probe.centres.mul(kAttentionGain)) {
    blur_ = at::full({1, 1, 3, 3}, 1.0F / 9);
    if (stage == 3) blur_.zero_()[0][0][1][1] = 1;  // The last stage's cells are coarse enough.
  }

  /// [H, W]
  at::Tensor of(const CachedFrame& current, const CachedFrame& reference) {
    return reading(current).sub(reading(reference)).sigmoid_();
  }

  /// [1, 2C, 3, 3]: on Z - R, then on Z.
  at::Tensor weight() const {
    const at::Tensor on_difference = blur_.mul(reading_.view({1, -1, 1, 1}));
    return at::cat({on_difference, at::zeros(on_difference.sizes())}, 1);
  }

 private:
  const at::Tensor& reading(const CachedFrame& frame) {
    at::Tensor& known = readings_[&frame];
    if (!known.defined()) {
      known = at::conv2d(frame.features(stage_).values().matmul(reading_).unsqueeze(0), blur_, {}, 1, 1)[0];
    }
    return known;
  }

  int stage_;
  at::Tensor reading_, blur_;
  std::map<const CachedFrame*, at::Tensor> readings_;
};

/// Writes the chosen 3x3 windows of attention * Z as [kWindows, 9, C].
void gather_windows(const StoredFeatures& features, const at::Tensor& attention, const at::Generator& random,
                    float* out) {
  const at::Tensor ranked = attention.flatten().argsort();
  const int64_t cells = ranked.numel();
  const at::Tensor drawn = at::randint(cells, {kWindowsOfAKind}, random, at::kLong);
  const kernels::Map<const uint8_t> map{features.bytes.const_data_ptr<uint8_t>(), attention.size(0),
                                        attention.size(1), features.scale.numel()};
  const float* const scale = features.scale.const_data_ptr<float>();
  for (int64_t window = 0; window < kWindows; ++window) {
    const int64_t nth = window % kWindowsOfAKind;
    const int64_t ranks[] = {nth % cells, cells - 1 - nth % cells, drawn.const_data_ptr<int64_t>()[nth]};
    const int64_t cell = ranked.const_data_ptr<int64_t>()[ranks[window / kWindowsOfAKind]];
    for (int tap = 0; tap < 9; ++tap, out += map.channels) {
      const int64_t y = cell / map.width + tap / 3 - 1;
      const int64_t x = cell % map.width + tap % 3 - 1;
      if (!map.contains(y, x)) {
        std::fill_n(out, map.channels, 0.0F);
        continue;
      }
      const float weight = attention.const_data_ptr<float>()[y * map.width + x];
      const uint8_t* const bytes = map.at(y, x);
#pragma omp simd
      for (int64_t channel = 0; channel < map.channels; ++channel) {
        out[channel] = weight * scale[channel] * static_cast<float>(bytes[channel]);
      }
    }
  }
}

/// Convolution, batch norm, ReLU, maximum and linear layer. Half the channels start as "the attention is
/// above one half" and the others as "below". All parameters are scaled so that one learning rate suits them.
class TeemClassifier {
 public:
  TeemClassifier(const ObjectProbe& probe, int64_t width, double freedom, const at::Generator& random)
      : probe_(probe),
        freedom_(freedom),
        learned_(at::randn({width, 9, probe.unit.numel()}, random).mul_(kNoise)),
        sign_(at::cat({at::ones({width / 2}), at::ones({width / 2}).neg()})),
        shift_(at::randn({width}, random).mul_(0.05).sub_(0.1)),
        votes_(at::full({width}, 0.1F)),
        bias_(at::full({1}, -0.1F)) {}

  std::vector<at::Tensor> parameters() const { return {learned_, shift_, votes_, bias_}; }

  /// From [pairs, kWindows, 9 * C] to [pairs].
  at::Tensor margins(const at::Tensor& windows) const {
    const at::Tensor normalised = windows.matmul(conv_weight().flatten(1).t()).sub(0.5).div(kDeviation);
    return normalised.mul(sign_).add(norm_bias()).relu().amax(1).matmul(linear_weight()).add(linear_bias());
  }

  TensorMap tensors() const {
    const int64_t width = sign_.numel();
    return {
        {"conv.weight", conv_weight().unflatten(1, {3, 3}).permute({0, 3, 1, 2}).contiguous()},
        {"norm.running_mean", at::full({width}, 0.5F)},
        {"norm.running_var", at::full({width}, kDeviation * kDeviation - BatchNorm{}.epsilon, at::kFloat)},
        {"norm.weight", sign_},
        {"norm.bias", norm_bias()},
        {"linear.weight", at::stack({at::zeros({width}), linear_weight()})},
        {"linear.bias", at::cat({at::zeros({1}), linear_bias()})}};
  }

 private:
  static constexpr double kDeviation = 0.1;
  static constexpr double kNoise = 0.01;

  at::Tensor conv_weight() const {
    // The learned part ignores the mean feature, which only the fixed part needs.
    const at::Tensor centred = learned_.sub(learned_.matmul(probe_.mean).unsqueeze(2).mul(probe_.unit));
    at::Tensor centre_tap = at::zeros({9, probe_.unit.numel()});
    centre_tap[4] = probe_.unit;
    return centred.mul(freedom_ / (3 * probe_.spread)).add(centre_tap);
  }
  at::Tensor norm_bias() const { return shift_.mul(10); }
  at::Tensor linear_weight() const { return votes_.mul(20.0 / static_cast<double>(votes_.numel())); }
  at::Tensor linear_bias() const { return bias_.mul(20); }

  const ObjectProbe& probe_;
  double freedom_;  // How fast the learned part moves.
  at::Tensor learned_, sign_, shift_, votes_, bias_;
};

TensorMap train(const PairSet& training, int stage, const TrainGateOptions& options) {
  const ObjectProbe probe = fit_object_probe(training.clips, stage, options.progress);
  const at::Generator random = at::detail::createCPUGenerator(options.seed);
  Attention attention(probe, stage);
  const TeemClassifier classifier(probe, kWidths[stage], options.specialise, random);

  const at::Tensor changed = training.changed().to(at::kFloat);
  Adam adam({{classifier.parameters(), kLearningRate}}, options.epochs * ceil_div(changed.numel(), kBatch));

  while (adam.steps_taken() < adam.steps()) {
    for (const at::Tensor& batch : at::randperm(changed.numel(), random).split(kBatch)) {
      options.progress(concat("training exit ", stage + 1), adam.steps_taken(), adam.steps());
      const at::Tensor windows = borrow_tensor({batch.numel(), kWindows, 9 * probe.unit.numel()});
      for (int64_t row = 0; row < batch.numel(); ++row) {
        const FramePair& pair = training.pairs[batch.const_data_ptr<int64_t>()[row]];
        gather_windows(training.current(pair).features(stage),
                       attention.of(training.current(pair), training.reference(pair)), random,
                       windows[row].mutable_data_ptr<float>());
      }
      adam.step([&] {
        return at::binary_cross_entropy_with_logits(classifier.margins(windows),
                                                    changed.index_select(0, batch));
      });
    }
  }
  TensorMap tensors = classifier.tensors();
  tensors["attention.weight"] = attention.weight();
  tensors["attention.bias"] = at::zeros({1});
  return tensors;
}

/// Makes the margins log-odds, then flattens those of the early exits until the entropy gate lets them reuse
/// only a small share of changed pairs. What they are unsure of goes on to an exit that sees more.
void calibrate(TensorMap& teem, const PairSet& training, int stage, const Progress& progress) {
  constexpr size_t kPairs = 400;
  constexpr double kMissedShares[] = {0.07, 0.12, 1, 1};
  constexpr double kDecidingMargin = 0.412;  // Where the entropy is 0.97 bits.
  const PairSet sample{training.clips, training.pairs.first(std::min(kPairs, training.pairs.size()))};
  const at::Tensor changed = sample.changed();
  const at::Tensor margins = teem_margins(teem, sample, stage, progress);
  auto [slope, offset] = fit_log_odds(margins, changed);
  if (changed.any().item<bool>()) {
    const double safe =
        -(slope * margins.masked_select(changed).quantile(kMissedShares[stage]).item<double>() + offset);
    const double flatten = kDecidingMargin / std::max(safe, kDecidingMargin);
    slope *= flatten;
    offset *= flatten;
  }
  teem["linear.weight"].mul_(slope);
  teem["linear.bias"].mul_(slope)[1].add_(offset);
}

}  // namespace

at::Tensor PairSet::changed() const {
  at::Tensor labels = at::empty({std::ssize(pairs)}, at::kBool);
  std::transform(pairs.begin(), pairs.end(), labels.mutable_data_ptr<bool>(),
                 [](const FramePair& pair) { return pair.motion > kChangeThreshold; });
  return labels;
}

TensorMap fit_teem(const PairSet& training, int stage, const TrainGateOptions& options) {
  TensorMap teem = train(training, stage, options);
  calibrate(teem, training, stage, options.progress);
  return teem;
}

at::Tensor teem_margins(const TensorMap& teem, const PairSet& set, int stage, const Progress& progress) {
  const Teem exit(Weights(teem, "the new exit"), teem.at("conv.weight").size(1), {});
  at::Tensor margins = at::empty({std::ssize(set.pairs)});
  for (int64_t index = 0; index < margins.numel(); ++index) {
    progress(concat("testing exit ", stage + 1), index, margins.numel());
    const FramePair& pair = set.pairs[index];
    const at::Tensor logits =
        exit(set.current(pair).features(stage).maps(), set.reference(pair).features(stage).maps());
    margins[index] = logits[0][1].sub(logits[0][0]);
  }
  return margins;
}

}  // namespace offramp
