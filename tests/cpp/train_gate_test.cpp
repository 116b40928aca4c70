#include <set>

#include "support.h"
#include "train/native/feature_cache.h"
#include "train/native/pair_sampler.h"

namespace offramp {
namespace {

TEST(PairSampler, FillsEveryBinWithDistinctPairs) {
  const std::vector<int> lengths{3000, 300};
  const auto motion = [](int clip, int a, int b) {
    return std::min(1.0F, static_cast<float>(std::abs(a - b)) / (clip == 0 ? 400 : 25));
  };
  const std::vector<FramePair> pairs = sample_pairs(lengths, 1000, 7, motion);
  std::array<int, kMotionBins> bins{};
  std::array<int, 2> by_clip{};
  std::set<std::array<int, 3>> distinct;
  for (const FramePair& pair : pairs) {
    EXPECT_EQ(pair.motion, motion(pair.clip, pair.reference, pair.current));
    EXPECT_LT(std::max(pair.reference, pair.current), lengths[pair.clip]);
    ++bins[motion_bin(pair.motion)];
    ++by_clip[pair.clip];
    distinct.insert(
        {pair.clip, std::min(pair.reference, pair.current), std::max(pair.reference, pair.current)});
  }
  EXPECT_THAT(bins, testing::Each(100));
  EXPECT_EQ(distinct.size(), 1000);
  EXPECT_GT(by_clip[1] * 3, by_clip[0]) << "the clip that is a tenth as long is sampled more often per frame";
}

TEST(PairSampler, EndsWhenBinsCannotFill) {
  EXPECT_EQ(sample_pairs(std::vector{500, 1}, 100, 0, [](int, int, int) { return 0.0F; }).size(), 10);
}

TEST(ChooseFrames, GivesDistinctFramesAcrossTheScene) {
  for (const int64_t length : {1, 7, 199, 200, 201, 450, 100000}) {
    const std::vector<int64_t> frames = choose_frames(length, 200);
    EXPECT_EQ(std::set(frames.begin(), frames.end()).size(), std::min<int64_t>(length, 200));
    EXPECT_LT(frames.back(), length);
    EXPECT_GE(frames.back(), length * 9 / 10);
  }
}

TEST(Mot, CountsFramesAndPixelsFromOne) {
  const ScratchFolder folder;
  const GroundTruth truth =
      read_mot(folder.write("gt.txt", "2,7,1,11,20,30,1,-1,-1,-1\n5,8,1,1,5,5,0,7,1\n"));
  EXPECT_EQ(truth.first, 1);
  EXPECT_EQ(truth.last, 4);
  EXPECT_THAT(truth.at(1), testing::ElementsAre(Detection{.box = {0, 10, 20, 40}, .track_id = 7}));
  EXPECT_TRUE(truth.at(4).empty()) << "a row flagged 0 is left out";
  EXPECT_THAT([&] { read_mot(folder.write("gt.txt", "1,1,1,1\n")); },
              fails_with<InputError>("line 1: column 5"));
  EXPECT_THAT([&] { read_mot(folder.write("gt.txt", "0,1,1,1,2,2\n")); }, fails_with<InputError>("from 1"));
}

TEST(Cdnet, BoxesTheMovingRegionsOnly) {
  const ScratchFolder folder;
  std::string mask(size_t{40} * 20, 0);
  const auto paint = [&](int left, int top, int width, int height, int shade) {
    for (int y = top; y < top + height; ++y)
      mask.replace(y * 40 + left, width, width, static_cast<char>(shade));
  };
  paint(2, 3, 6, 6, 255);
  paint(8, 9, 3, 3, 255);   // Touches the first at a corner.
  paint(20, 0, 5, 5, 255);  // Too small.
  paint(28, 0, 12, 8, 170);
  paint(28, 10, 12, 8, 50);
  for (const std::string part : {"input", "groundtruth"}) {
    make_folder(folder / part);
    for (const char* name : {"/1.pgm", "/2.pgm"}) folder.write(part + name, "P5 40 20 255\n" + mask);
  }
  folder.write("temporalROI.txt", "2 2");
  const GroundTruth truth = read_cdnet(folder.path(), ignore_progress);
  EXPECT_EQ(truth.first, 1);
  EXPECT_THAT(truth.at(1), testing::ElementsAre(Detection{{2, 3, 11, 12}}));
}

}  // namespace
}  // namespace offramp
