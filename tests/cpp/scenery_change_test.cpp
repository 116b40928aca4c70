#include "offramp/scenery_change.h"

#include <gtest/gtest.h>

#include <numeric>
#include <random>
#include <set>

#include "track/assignment.h"

namespace offramp {
namespace {

using Objects = std::vector<Detection>;

Detection at_x(float x, int class_id = 0, float score = 1, int track_id = -1) {
  return {.box = {x, 0, x + 10, 10}, .score = score, .class_id = class_id, .track_id = track_id};
}

float best_total_by_brute_force(const Eigen::MatrixXf& gain) {
  std::vector<int> columns(std::max(gain.rows(), gain.cols()));
  std::iota(columns.begin(), columns.end(), 0);
  float best = 0;
  do {
    float total = 0;
    for (int row = 0; row < gain.rows(); ++row)
      total += columns[row] < gain.cols() ? gain(row, columns[row]) : 0;
    best = std::max(best, total);
  } while (std::next_permutation(columns.begin(), columns.end()));
  return best;
}

TEST(Assignment, MatchesBruteForce) {
  std::mt19937 random(1);
  std::uniform_real_distribution<float> value(-0.5, 1);
  for (int round = 0; round < 300; ++round) {
    Eigen::MatrixXf gain(random() % 6, random() % 6);
    for (float& entry : gain.reshaped()) entry = std::max(0.0F, value(random));
    const std::vector<int> columns = best_assignment(gain);
    std::set<int> used;
    float total = 0;
    for (int row = 0; row < gain.rows(); ++row) {
      if (columns[row] < 0) continue;
      EXPECT_TRUE(used.insert(columns[row]).second);
      total += gain(row, columns[row]);
    }
    EXPECT_NEAR(total, best_total_by_brute_force(gain), 1e-5);
  }
}

TEST(SceneryChange, MotionIsOneMinusIou) {
  EXPECT_EQ(largest_motion({}, {}), 0);
  EXPECT_FLOAT_EQ(largest_motion(Objects{at_x(0), at_x(50)}, Objects{at_x(51), at_x(2)}), 1 - 8.0F / 12);
  EXPECT_FALSE(scenery_changed(Objects{at_x(0)}, Objects{at_x(2)}));
  EXPECT_TRUE(scenery_changed(Objects{at_x(0)}, Objects{at_x(3)}));
}

TEST(SceneryChange, AnObjectInOneFrameMovesByOne) {
  EXPECT_EQ(largest_motion(Objects{at_x(0)}, {}), 1);
  EXPECT_EQ(largest_motion({}, Objects{at_x(0)}), 1);
  EXPECT_EQ(largest_motion(Objects{at_x(0, 1)}, Objects{at_x(0, 2)}), 1) << "classes do not pair";
}

TEST(SceneryChange, IdentitiesBeatOverlap) {
  EXPECT_EQ(largest_motion(Objects{at_x(0, 0, 1, 1), at_x(50, 0, 1, 2)},
                           Objects{at_x(0, 0, 1, 2), at_x(50, 0, 1, 1)}),
            1);
}

TEST(SceneryChange, FlickerOfDoubtfulBoxesIsNoChange) {
  EXPECT_EQ(largest_motion(Objects{at_x(0), at_x(50, 0, 0.5)}, Objects{at_x(0, 0, 0.4)}, 0.9), 0);
}

}  // namespace
}  // namespace offramp
