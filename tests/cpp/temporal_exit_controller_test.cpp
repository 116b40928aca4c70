#include "offramp/temporal_exit_controller.h"

#include <cmath>

#include "support.h"

namespace offramp {
namespace {

constexpr ChangeLogits kUnchanged{3, 0};
constexpr ChangeLogits kChanged{0, 3};
constexpr ChangeLogits kUnsure{0.1, 0};

struct Outcome {
  std::optional<int> exit;
  int asked = 0;
  bool operator==(const Outcome&) const = default;
};

Outcome step(TemporalExitController& controller, double time, const std::vector<ChangeLogits>& exits) {
  Outcome outcome;
  outcome.exit = controller.step(time, [&](int exit) -> std::optional<ChangeLogits> {
    if (exit == std::ssize(exits)) return std::nullopt;
    ++outcome.asked;
    return exits[exit];
  });
  return outcome;
}

TEST(Entropy, IsInBits) {
  EXPECT_DOUBLE_EQ(entropy_bits({2, 2}), 1);
  EXPECT_NEAR(entropy_bits({std::log(0.1), std::log(0.9)}), -0.1 * std::log2(0.1) - 0.9 * std::log2(0.9),
              1e-12);
  EXPECT_EQ(entropy_bits({-1e30, 1e30}), 0);
  EXPECT_EQ(entropy_bits({0, -INFINITY}), 0);
}

TEST(TemporalExitController, FollowsThePapersTable) {
  TemporalExitController controller;
  EXPECT_EQ(step(controller, 0, {kUnchanged}), (Outcome{{}, 0})) << "the first frame is always detected";
  EXPECT_EQ(step(controller, 1, {kUnchanged, kChanged}), (Outcome{0, 1}));
  EXPECT_EQ(step(controller, 2, {kUnsure, kUnchanged, kChanged}), (Outcome{1, 2}));
  EXPECT_EQ(step(controller, 3, {kChanged, kUnchanged}), (Outcome{{}, 1}));
  EXPECT_EQ(step(controller, 4, {kUnsure, kUnsure}), (Outcome{{}, 2}));
}

TEST(TemporalExitController, BoundsTheAgeFromTheLastDetection) {
  TemporalExitController controller;
  std::vector<int> detected;
  for (int second = 0; second <= 14; ++second) {
    if (!step(controller, second, {second == 7 ? kChanged : kUnchanged}).exit) detected.push_back(second);
  }
  EXPECT_THAT(detected, testing::ElementsAre(0, 5, 7, 12));
}

TEST(TemporalExitController, DetectsAfterAResetOrAJumpBack) {
  TemporalExitController controller;
  step(controller, 100, {});
  EXPECT_FALSE(step(controller, 99, {kUnchanged}).exit);
  controller.reset();
  EXPECT_FALSE(step(controller, 99.5, {kUnchanged}).exit);
}

TEST(TemporalExitController, RefusesBadNumbers) {
  EXPECT_THAT([] { TemporalExitController(1.5); }, fails_with<InputError>("entropy threshold"));
  EXPECT_THAT([] { TemporalExitController(0.9, NAN); }, fails_with<InputError>("maximum age"));
  EXPECT_THAT([] { TemporalExitController().decide({NAN, 0}); }, fails_with<InputError>("logits"));
}

}  // namespace
}  // namespace offramp
