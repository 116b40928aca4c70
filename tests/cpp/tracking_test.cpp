#include <ATen/ops/avg_pool2d.h>
#include <ATen/ops/from_blob.h>

#include <random>

#include "gate/run_planner.h"
#include "image/reduce.h"
#include "offramp/gate.h"
#include "support.h"
#include "track/camera_motion.h"
#include "track/kalman_filter.h"
#include "track/small_frame.h"

namespace offramp {
namespace {

Grey noise(int rows, int columns, uint32_t seed) {
  std::mt19937 random(seed);
  return Grey::NullaryExpr(rows, columns, [&] { return static_cast<uint8_t>(random()); });
}

/// Smooth waves, seen through `view`.
Grey waves(const Box& view, int side = 160) {
  return Grey::NullaryExpr(side, side, [&](Eigen::Index row, Eigen::Index column) {
    const float x = view.x1 + (column + 0.5F) * view.width() / side,
                y = view.y1 + (row + 0.5F) * view.height() / side;
    return static_cast<uint8_t>(128 + 50 * std::sin(x / 4 + std::sin(y / 9)) +
                                50 * std::cos(y / 5 + std::sin(x / 11)));
  });
}

TEST(Grey, CellMeansAreAveragePooling) {
  const Grey picture = noise(24, 40, 1);
  Floats values = picture.cast<float>();
  for (const int side : {2, 4, 8}) {
    Floats cells = cell_means(picture, side);
    EXPECT_TRUE(at::avg_pool2d(at::from_blob(values.data(), {1, 24, 40}), side)
                    .allclose(at::from_blob(cells.data(), {1, 24 / side, 40 / side})));
  }
}

TEST(Grey, ResamplingKeepsARampAndRepeatsTheEdge) {
  const Grey ramp =
      Grey::NullaryExpr(96, 120, [](Eigen::Index y, Eigen::Index x) { return static_cast<uint8_t>(x + y); });
  for (const Box& box : {Box{10.3F, 20.6F, 18, 30}, Box{8, 8, 110, 88}}) {
    const Floats samples = resample(ramp, box, 16);
    for (const int index : {0, 7, 15}) {
      const float along = (static_cast<float>(index) + 0.5F) / 16;
      EXPECT_NEAR(samples(index, index),
                  std::lerp(box.x1, box.x2, along) + std::lerp(box.y1, box.y2, along) - 1, 0.5);
    }
  }
  EXPECT_NEAR(resample(ramp, {500, 500, 516, 516}, 16).mean(), 119 + 95, 1);
}

TEST(SmallFrame, EveryFormatGivesTheSameGrey) {
  for (const Size size :
       {Size{1, 1}, Size{33, 17}, Size{641, 479}, Size{1281, 721}, Size{1920, 1080}, Size{4001, 2161}}) {
    const auto shrink = [&](PixelFormat format, uint8_t level) {
      std::vector<uint8_t> bytes(size_t{4} * (size.width + 1) * (size.height + 1),
                                 format >= PixelFormat::nv12 ? 128 : level);
      std::fill_n(bytes.begin(), size.width * size.height, level);
      return SmallFrame(FrameView::packed(bytes.data(), size, format));
    };
    for (const PixelFormat format :
         {PixelFormat::rgb, PixelFormat::bgrx, PixelFormat::grey, PixelFormat::nv12, PixelFormat::i420}) {
      const SmallFrame small =
          shrink(format, format >= PixelFormat::nv12 ? 188 : 200);  // Video's 188 is 200 of 255.
      EXPECT_LE((small.luma.cast<int>() - 200).abs().maxCoeff(), 1)
          << size.width << " " << static_cast<int>(format);
      EXPECT_LE((small.red.cast<int>() - 128).abs().maxCoeff(), 1);
      EXPECT_LE(small.bounds.area(), SmallFrame::kMostPixels);
    }
  }
}

TEST(Patch, FindsAShiftAndAScaleToAFractionOfAPixel) {
  const Box box{50, 40, 90, 100};
  const Patch look = patch_of(waves({0, 0, 160, 160}), box);
  const Grey later = waves(Box{0, 0, 160, 160}.scaled(1 / 1.06F, 1 / 1.06F).moved(-3.3F, 5.4F));
  Box found = search(later, look, Patch::Ones(), box, 6, 0);
  for (int step = 0; step < 5; ++step)
    found = refine(look, patch_of(later, found), Patch::Ones(), found, true);
  EXPECT_LT((edges_of(found) - edges_of(box.moved(3.3F, -5.4F).scaled(1.06F, 1.06F))).abs().maxCoeff(), 0.4);
}

TEST(CameraMotion, FollowsAPanAndIgnoresAnObject) {
  const Box view{0, 0, 160, 160};
  CameraMotion camera;
  camera.set_reference(waves(view), view, {});
  for (int frame = 1; frame <= 5; ++frame) {
    Grey picture = waves(view.moved(-2.5F * frame, 1.0F * frame));
    picture.block(60, 20 + 9 * frame, 50, 40) = noise(50, 40, 2);
    camera.follow(picture);
  }
  EXPECT_LT((camera.offset() - Eigen::Vector2f(12.5F, -5)).norm(), 0.7);
}

TEST(KalmanFilter, PredictsInRealTimeWhateverTheGaps) {
  const Eigen::Vector2f velocity(30, -10);
  std::mt19937 random(3);
  std::normal_distribution<float> jitter(0, 2);
  for (const double usual_gap : {1 / 30.0, 0.2, 1.0}) {
    KalmanFilter filter({0, 0});
    double time = 0;
    while (time < 6) {
      const double gap = usual_gap * static_cast<double>(1 + random() % 2);
      filter = filter.predicted(gap);
      filter.correct(velocity * (time += gap) + Eigen::Vector2f(jitter(random), jitter(random)));
    }
    const KalmanFilter later = filter.predicted(1);
    EXPECT_LT((later.centre() - velocity * (time + 1)).norm(), 20);  // Half its side.
    EXPECT_GT(later.log_likelihood(velocity * (time + 1), 40), later.log_likelihood(velocity * time, 40));
  }
}

TEST(RunPlanner, RegionsLieOnTheGridHoldTheirStakesAndBeatAWholeRun) {
  std::mt19937 random(5);
  const auto uniform = [&](float most) { return std::uniform_real_distribution<float>(0, most)(random); };
  const Box bounds{0, 0, 1920, 1080};
  const RunPlanner planner(RegionGrid{{0, -4, 32, 28}, 60 * 34}, bounds);
  for (int round = 0; round < 200; ++round) {
    std::vector<Stake> stakes(1 + random() % 3);
    for (Stake& stake : stakes)
      stake = {Box{0, 0, 10 + uniform(90), 10 + uniform(150)}.moved(uniform(1800), uniform(900)), 0.3};
    const RunPlan plan = planner.plan(stakes, 0, 1);
    ASSERT_FALSE(plan.regions.empty());
    EXPECT_LT(planner.share(plan.regions), 0.6);
    EXPECT_GT(plan.benefit, static_cast<double>(stakes.size()) * 0.3 - 1);
    for (const Stake& stake : stakes) EXPECT_FALSE(planner.is_cut(stake.box, plan.regions));
    for (const Box& region : plan.regions) {
      EXPECT_EQ(region.intersection(bounds), region);
      EXPECT_EQ(std::fmod(region.x1, 32), 0);
      EXPECT_TRUE(region.y1 == 0 || std::fmod(region.y1, 32) == 28);
    }
  }
  EXPECT_TRUE(planner.plan({{bounds.grown(0.9F), 2}}, 0, 1).regions.empty());
  EXPECT_LT(planner.plan({{{0, 0, 30, 30}, 0.001}}, 0, 1).benefit, 0);
}

TEST(Reduced, KeepsARampInEveryFormat) {
  const Size size{121, 91};
  for (const PixelFormat format :
       {PixelFormat::rgb, PixelFormat::grey, PixelFormat::nv12, PixelFormat::i420}) {
    std::vector<uint8_t> bytes(size_t{4} * size.width * size.height);
    const FrameView frame = FrameView::packed(bytes.data(), size, format);
    const auto each_sample = [](const FrameView& view, const auto& visit) {
      for (int plane = 0; plane < view.plane_count(); ++plane) {
        const auto [width, height] = view.plane_size(plane);
        const int channels = view.bytes_per_pixel(plane);
        for (int at = 0; at < width * height * channels; ++at) {
          const int y = at / channels / width, x = at / channels % width;
          visit(view.planes[plane].data + y * view.planes[plane].stride + at % (width * channels),
                100 * (x + 0.5) / width + 100 * (y + 0.5) / height + 20 * (at % channels));
        }
      }
    };
    each_sample(frame, [&](const uint8_t* sample, double level) {
      bytes[sample - bytes.data()] = std::lround(level);
    });
    each_sample(reduced(frame, {47, 33}).view,
                [](const uint8_t* sample, double level) { ASSERT_NEAR(*sample, level, 1.1); });
  }
}

TEST(Gate, FollowsASquareInABottomUpBufferThatIsReused) {
  const Grey background = waves({0, 0, 160, 160}) / 4;
  Grey buffer = background;
  Box square;
  Gate gate([&](const FrameView&) { return std::vector<Detection>{{.box = square}}; });
  for (int frame = 0; frame < 50; ++frame) {
    square = Box{10, 30, 40, 70}.moved(2.0F * frame, 0);
    Grey upright = background;
    within(upright, square) = waves({0, 0, 60, 60}, 40).leftCols(30);
    buffer = upright.colwise().reverse();
    const FrameResult result = gate(FrameView{PixelFormat::grey, {160, 160}, {Plane{&buffer(159, 0), -160}}});
    ASSERT_EQ(result.detections.size(), 1);
    EXPECT_GT(iou(result.detections[0].box, square), 0.8);
    EXPECT_EQ(result.detections[0].track_id, 1);
  }
  EXPECT_LT(gate.stats().detector_runs(), 15);
}

TEST(Gate, RefusesAFloodOfBoxes) {
  const Grey picture = noise(64, 64, 4);
  Gate gate([](const FrameView&) { return std::vector<Detection>(1001, {.box = {1, 1, 9, 9}}); });
  EXPECT_THAT([&] { gate(FrameView::packed(picture.data(), {64, 64}, PixelFormat::grey)); },
              fails_with<InputError>("over 1000 boxes"));
}

}  // namespace
}  // namespace offramp
