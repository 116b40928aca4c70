#include "train/gate/tiny_teem_fit.h"

#include <numbers>
#include <numeric>
#include <random>

#include "offramp/error.h"

namespace offramp {
namespace {

using Matrix = Eigen::MatrixXf;
using Vector = Eigen::VectorXf;
using Network = TinyTeem::Network;

constexpr int kBatch = 512, kSteps = 2500;
// With a few scenes to learn from, the networks would sooner recognise each camera than what a mistake looks
// like. Noise on the features, most of all on those of the camera, and decay hold them back.
constexpr float kJitter = 0.2F;
constexpr float kCameraJitter = 2;
constexpr float kDecay = 0.002F;
/// The share of the steps that calibrate the last layer.
constexpr float kCalibrationShare = 0.15F;

Matrix normal_noise(Eigen::Index rows, Eigen::Index columns, float deviation, std::mt19937_64& random) {
  std::normal_distribution<float> normal(0, deviation);
  return Matrix::NullaryExpr(rows, columns, [&] { return normal(random); });
}

/// Draws one subject's examples by their weights.
class Sampler {
 public:
  Sampler(std::span<const Examples> scenes, Subject subject) : features_(std::ssize(feature_names(subject))) {
    const size_t width = features_ + kOutcomes + 1;
    std::vector<double> weights;
    for (const Examples& scene : scenes) {
      for (size_t at = 0; at < scene.rows[subject].size(); at += width) {
        rows_.push_back(&scene.rows[subject][at]);
        weights.push_back(rows_.back()[width - 1]);
      }
    }
    choice_ = {weights.begin(), weights.end()};
  }

  bool empty() const { return rows_.empty(); }

  /// Features and outcomes, with a column for each example.
  std::pair<Matrix, Matrix> draw(int count, std::mt19937_64& random) {
    Matrix features(features_, count), outcomes(kOutcomes, count);
    for (int column = 0; column < count; ++column) {
      const float* const row = rows_[choice_(random)];
      features.col(column) = Eigen::Map<const Vector>(row, features_);
      outcomes.col(column) = Eigen::Map<const Vector>(row + features_, kOutcomes);
    }
    return {features, outcomes};
  }

 private:
  Eigen::Index features_;
  std::vector<const float*> rows_;
  std::discrete_distribution<size_t> choice_;
};

/// Of the mean cross-entropy.
Network gradient(const Network& network, Matrix features, const Matrix& truth) {
  std::array<Matrix, TinyTeem::kLayers + 1> values{std::move(features)};
  for (int index = 0; index < TinyTeem::kLayers; ++index) {
    values[index + 1] = (network[index].weight * values[index]).colwise() + network[index].bias;
    if (index + 1 < TinyTeem::kLayers) values[index + 1] = values[index + 1].cwiseMax(0);
  }
  Matrix error = values.back().array().logistic() - truth.array();
  error /= static_cast<float>(truth.size());
  Network slopes;
  for (int index = TinyTeem::kLayers - 1; index >= 0; --index) {
    slopes[index] = {error * values[index].transpose(), error.rowwise().sum()};
    if (index > 0)
      error = Matrix((values[index].array() > 0).select(network[index].weight.transpose() * error, 0));
  }
  return slopes;
}

/// Adam's two running means for one array of parameters.
class Moments {
 public:
  void step(Eigen::Ref<Matrix> parameters, const Matrix& slope, float rate) {
    constexpr float kFirstDecay = 0.9F, kSecondDecay = 0.999F, kEpsilon = 1e-8F;
    if (steps_++ == 0) first_ = second_ = Eigen::ArrayXXf::Zero(slope.rows(), slope.cols());
    first_ += (slope.array() - first_) * (1 - kFirstDecay);
    second_ += (slope.array().square() - second_) * (1 - kSecondDecay);
    const auto unbiased = [&](float decay) { return 1 / (1 - std::pow(decay, static_cast<float>(steps_))); };
    parameters.array() -=
        rate * unbiased(kFirstDecay) * first_ / ((second_ * unbiased(kSecondDecay)).sqrt() + kEpsilon);
  }

 private:
  Eigen::ArrayXXf first_, second_;
  int steps_ = 0;
};

Network random_network(Eigen::Index features, const Matrix& outcomes, std::mt19937_64& random) {
  Network network;
  for (int index = 0; index < TinyTeem::kLayers; ++index) {
    const Eigen::Index inputs = index == 0 ? features : TinyTeem::outputs(index - 1),
                       outputs = TinyTeem::outputs(index);
    network[index] = {normal_noise(outputs, inputs, std::sqrt(0.5F / static_cast<float>(inputs)), random),
                      Vector::Zero(outputs)};
  }
  const Eigen::ArrayXf rates = outcomes.rowwise().mean().array().max(1e-6F).min(1 - 1e-6F);
  network.back().bias = (rates / (1 - rates)).log();
  return network;
}

Network fit_network(Sampler& examples, Subject subject, const TinyTeem* start, std::mt19937_64& random,
                    const std::function<void()>& pause) {
  const int steps = kSteps / (subject == kWholeFrame ? 4 : 1) / (start != nullptr ? 8 : 1);
  const auto [sample, sampled_outcomes] = examples.draw(32 * kBatch, random);
  // While it learns, the first layer takes features less their mean and over their deviation.
  const Vector mean = sample.rowwise().mean();
  const Vector deviation = (sample.colwise() - mean).array().square().rowwise().mean().sqrt() + 0.05F;
  Network network =
      start != nullptr ? start->networks[subject] : random_network(mean.size(), sampled_outcomes, random);
  if (start != nullptr)
    network[0] = {network[0].weight * deviation.asDiagonal(), network[0].bias + network[0].weight * mean};
  const Network anchor = network;

  constexpr int kJitters = 16;
  Matrix jitter = normal_noise(mean.size(), kJitters * kBatch, kJitter, random);
  for (int row = 0; const std::string& name : feature_names(subject))
    jitter.row(row++) *= describes_camera(name) ? kCameraJitter / kJitter : 1;
  std::array<Moments, TinyTeem::kLayers> of_weights, of_biases;
  for (int step = 0; step < steps; ++step) {
    pause();
    // The noise leaves the chances too timid, so the last layer ends its training without it.
    const bool calibrates = step >= steps * (1 - kCalibrationShare);
    const auto [features, truth] = examples.draw(kBatch, random);
    const Network slopes =
        gradient(network,
                 deviation.cwiseInverse().asDiagonal() * (features.colwise() - mean) +
                     jitter.middleCols(step % kJitters * kBatch, kBatch) * (calibrates ? 0 : 1),
                 truth);
    const float done = static_cast<float>(step) / static_cast<float>(steps);
    const float rate = (start != nullptr ? 0.0005F : 0.005F) *
                       (calibrates ? 3 * (1 - done) : (1 + std::cos(std::numbers::pi_v<float> * done)) / 2);
    for (int index = calibrates ? TinyTeem::kLayers - 1 : 0; index < TinyTeem::kLayers; ++index) {
      auto& [weight, bias] = network[index];
      of_weights[index].step(weight, slopes[index].weight, rate);
      of_biases[index].step(bias, slopes[index].bias, rate);
      weight += (anchor[index].weight * (start != nullptr ? 1 : 0) - weight) * (calibrates ? 0 : kDecay) *
                (1 - done);
    }
  }
  network[0].weight *= deviation.cwiseInverse().asDiagonal();
  network[0].bias -= network[0].weight * mean;
  return network;
}

}  // namespace

TinyTeem fit_tiny_teem(std::span<const Examples> scenes, const TinyTeem* start, uint64_t seed,
                       const std::function<void()>& pause) {
  std::mt19937_64 random(seed);
  TinyTeem exit;
  for (const Subject subject : {kTracks, kSpots, kWholeFrame}) {
    Sampler examples(scenes, subject);
    if (examples.empty() && start == nullptr)
      throw InputError("the footage has too few objects to train a fresh ", TinyTeem::kName);
    exit.networks[subject] =
        examples.empty() ? start->networks[subject] : fit_network(examples, subject, start, random, pause);
  }
  return exit;
}

}  // namespace offramp
