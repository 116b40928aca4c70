#include "train/gate/rollout.h"

#include "offramp/detection_stream.h"
#include "train/gate/outcomes.h"

namespace offramp {
namespace {

constexpr int kAugmentations = 4;
/// Of the footage as it is, where an augmentation weighs 1.
constexpr float kRealWeight = 3;
constexpr int kAugmentationLength = 300;

/// Most features are followed by nothing. A few of those stand for the rest.
void record(const FrameEvidence& evidence, const Chances& outcomes, float weight, std::mt19937_64& random,
            Examples& examples) {
  constexpr int kThinning = 3;
  for (const Subject subject : {kTracks, kSpots, kWholeFrame}) {
    const Eigen::MatrixXf features = features_of(evidence, subject);
    for (Eigen::Index column = 0; column < features.cols(); ++column) {
      const auto outcome = outcomes[subject].col(column);
      const bool is_wrong =
          subject == kTracks && (outcome[kUnfounded] > 0) == evidence.tracks[column].is_expected;
      const int thinning =
          is_wrong || outcome[kMissesSteady] > 0 ? 1 : kThinning * (subject == kSpots ? 2 : 1);
      if (random() % thinning != 0) continue;
      std::vector<float>& rows = examples.rows[subject];
      rows.insert(rows.end(), features.col(column).begin(), features.col(column).end());
      rows.insert(rows.end(), outcome.begin(), outcome.end());
      rows.push_back(weight * static_cast<float>(thinning));
    }
  }
}

/// Each play has settings of its own, so that one exit serves them all.
void gather(Replay replay, const std::shared_ptr<const TinyTeem>& exit, bool looks_ahead, float weight,
            std::mt19937_64& random, Examples& examples) {
  constexpr int kCellsAcross = 20;
  // A box counts for more where there are few, as it does in the agreement.
  size_t total = 0;
  for (const auto& found : replay.boxes) total += found.size();
  const auto frames = static_cast<float>(replay.boxes.size());
  weight /= frames * std::sqrt(1 + static_cast<float>(total) / frames);

  const auto observe = [&](const FrameEvidence& evidence) {
    // A look-ahead judges a frame again after each run.
    const int thinning = looks_ahead ? 2 : 1;
    if (random() % thinning == 0)
      record(evidence, true_outcomes(evidence, replay.boxes), weight, random, examples);
  };
  SchedulerOptions options{
      .exit = exit, .agreement = std::uniform_real_distribution(0.92, 0.98)(random), .observer = observe};
  if (!exit) options.max_age = std::uniform_real_distribution(0.2, 1.0)(random);
  if (looks_ahead) replay.lookahead = {kDefaultLookahead, INT64_MAX};
  if (random() % 3 != 0) {
    replay.crop_severity = std::uniform_real_distribution(0.2F, 1.3F)(random);
    const SmallFrame first = replay.frame_at(0);
    const Box bounds = first.enlarged(first.bounds);
    const float cell = std::max(bounds.x2, bounds.y2) / kCellsAcross;
    replay.grid = {{0, 0, cell, cell},
                   static_cast<int>(std::ceil(bounds.x2 / cell) * std::ceil(bounds.y2 / cell))};
  }
  DetectorScheduler scheduler(options);
  play(replay, scheduler, [](const DetectorScheduler::Result&) {});
}

/// What YOLO11n does to a box in a crop, as measured: its score falls by 0.13 and wavers by 0.2 if it is
/// weak, and by a third of that if it is strong. That lasts while the object stays in one part of the frame.
float strength_in_crop(const Detection& found, int64_t frame, float severity) {
  constexpr float kMinScore = 0.4F, kBelow = kMinScore / kUsualMinScore,
                  kAbove = (1 - kMinScore) / (1 - kUsualMinScore);
  constexpr int kLastingFrames = 12, kLastingPixels = 100;
  const Eigen::Vector2i place = (centre_of(found.box) / kLastingPixels).cast<int>();
  std::minstd_rand random((((frame / kLastingFrames) * 131 + place.x()) * 137 + place.y()) * 2654435761U +
                          found.class_id);
  random.discard(2);
  const float over = found.score - kUsualMinScore;
  float score = over * (over < 0 ? kBelow : kAbove);  // Less the minimum.
  score += std::normal_distribution(-0.13F, 0.2F)(random) * severity *
           std::clamp(1.9F - 3.5F * score, 0.2F, 1.0F) * std::min(1 + score / kMinScore, 1.0F);
  return std::min(kUsualMinScore + score / (score < 0 ? kBelow : kAbove), 1.0F);
}

std::vector<Finding> findings_in(const Replay& replay, int64_t frame, std::span<const Box> regions) {
  std::vector<Finding> findings;
  for (const Detection& found : replay.boxes[frame]) {
    if (regions.empty()) findings.push_back({found, found.score});
    for (const Box& region : regions) {
      if (share_in(found.box, region) < 0.3F) continue;
      Finding part{found, strength_in_crop(found, frame, replay.crop_severity)};
      part.detection.box = found.box.intersection(region);
      if (part.strength >= kFaintScore) findings.push_back(part);
    }
  }
  std::ranges::stable_sort(findings, std::greater(), &Finding::strength);
  return findings;
}

}  // namespace

void play(const Replay& replay, DetectorScheduler& scheduler,
          const std::function<void(const DetectorScheduler::Result&)>& receive) {
  const DetectorScheduler::Detector detector{
      [&](int64_t frame, std::span<const Box> regions, double /*staleness*/) {
        return findings_in(replay, frame, regions);
      },
      [&](int64_t /*frame*/) { return replay.grid; }};
  for (int index = 0; index < std::ssize(replay.boxes); ++index) {
    scheduler.push(replay.frame_at(index), replay.times[index], detector, replay.lookahead);
    if (index + 1 == std::ssize(replay.boxes)) scheduler.finish(detector);
    while (const std::optional<DetectorScheduler::Result> result = scheduler.pop()) receive(*result);
  }
}

void roll_out(const Footage& footage, const std::shared_ptr<const TinyTeem>& exit, uint64_t seed,
              const std::function<void()>& pause, Examples& examples) {
  std::mt19937_64 random(seed);
  const auto real = [&](int index) {
    pause();
    return footage.frames[index];
  };
  for (const bool looks_ahead : {false, true})
    gather({real, footage.times, footage.boxes}, exit, looks_ahead, kRealWeight, random, examples);
  for (int count = 0; count < kAugmentations; ++count) {
    const Augmentation augmentation(footage, kAugmentationLength, random());
    const auto augmented = [&](int index) {
      pause();
      return augmentation.frame(index);
    };
    gather({augmented, augmentation.times(), augmentation.boxes()}, exit, count % 2 == 0, 1, random,
           examples);
  }
}

}  // namespace offramp
