#include "train/gate/rollout.h"

#include "gate/scheduler.h"
#include "train/gate/outcomes.h"

namespace offramp {
namespace {

constexpr int kAugmentations = 4;
/// Of the footage as it is, where an augmentation weighs 1.
constexpr float kRealWeight = 1.5F;
constexpr int kAugmentationLength = 300;

/// Most features are followed by nothing. A few of those stand for the rest.
void record(const GateFeatures& features, const Chances& outcomes, float weight, std::mt19937_64& random,
            Examples& examples) {
  constexpr int kThinning = 4;
  for (int subject = 0; subject < kSubjects; ++subject) {
    for (Eigen::Index column = 0; column < outcomes[subject].cols(); ++column) {
      const auto outcome = outcomes[subject].col(column);
      if (outcome.hasNaN()) continue;
      const bool dull =
          subject == kEdges
              ? std::abs(outcome[0]) < 1
              : outcome[kMissesSure] == 0 &&
                    (outcome[kUnfounded] == 0 ||
                     outcome[kUnfounded] != features.of[subject](GateFeatures::kWasShown, column));
      const int thinning = (dull ? kThinning : 1) * (subject == kEdges ? 3 : 1);
      if (random() % thinning != 0) continue;
      std::vector<float>& rows = examples.rows[subject];
      rows.insert(rows.end(), features.of[subject].col(column).begin(),
                  features.of[subject].col(column).end());
      rows.insert(rows.end(), outcome.begin(), outcome.end());
      rows.push_back(weight * static_cast<float>(thinning));
    }
  }
}

template <class FrameAt>
void play(const FrameAt& frame_at, const Timeline& boxes, const std::shared_ptr<const TinyTeem>& exit,
          float weight, std::mt19937_64& random, Examples& examples) {
  // A box counts for more where there are few, as it does in the agreement.
  size_t total = 0;
  for (const auto& found : boxes) total += found.size();
  weight /= static_cast<float>(boxes.size()) *
            std::sqrt(1 + static_cast<float>(total) / static_cast<float>(boxes.size()));

  const double agreement = std::uniform_real_distribution(0.92, 0.98)(random);
  DetectorScheduler scheduler(ErrorPredictor(exit, kUsualMinScore), TemporalExitController(), agreement);
  double time = 0;
  for (int index = 0; index < std::ssize(boxes); ++index) {
    time += !exit && random() % 15 == 0 ? TemporalExitController::kMaxAge : 1 / kDefaultFps;
    scheduler.step(
        frame_at(index), time, [&](double /*staleness*/) { return boxes[index]; }, 0,
        [&] {
          const ErrorPredictor& predictor = scheduler.predictor();
          if (index > 0)
            record(predictor.features(), true_outcomes(predictor, boxes, index), weight, random, examples);
        });
  }
}

}  // namespace

void roll_out(const Footage& footage, const std::shared_ptr<const TinyTeem>& exit, uint64_t seed,
              const std::function<void()>& pause, Examples& examples) {
  std::mt19937_64 random(seed);
  play(
      [&](int index) {
        pause();
        return footage.frames[index];
      },
      footage.boxes, exit, kRealWeight, random, examples);
  for (int count = 0; count < kAugmentations; ++count) {
    const Augmentation augmentation(footage, kAugmentationLength, random());
    play(
        [&](int index) {
          pause();
          return augmentation.frame(index);
        },
        augmentation.boxes(), exit, 1, random, examples);
  }
}

}  // namespace offramp
