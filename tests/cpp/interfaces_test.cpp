#include <random>

#include "image/crop.h"
#include "image/letterbox.h"
#include "offramp/classifier.h"
#include "offramp/gate.h"
#include "support.h"

namespace offramp {
namespace {

using testing::ElementsAre;
using testing::Field;

/// The box around what is bright in the first plane.
std::vector<Detection> find_bright(const FrameView& frame) {
  Box box{kMaxSide, kMaxSide, 0, 0};
  for (int y = 0; y < frame.size.height; ++y) {
    for (int x = 0; x < frame.size.width; ++x) {
      if (frame.planes[0].data[y * frame.planes[0].stride + x * frame.bytes_per_pixel(0)] < 200) continue;
      box = {std::min<float>(box.x1, x), std::min<float>(box.y1, y), std::max<float>(box.x2, x + 1),
             std::max<float>(box.y2, y + 1)};
    }
  }
  return std::vector<Detection>(box.area() > 0 ? 1 : 0, {box});
}

TEST(Regions, GiveBoxesInTheFramesPixels) {
  for (const PixelFormat format :
       {PixelFormat::grey, PixelFormat::bgrx, PixelFormat::nv12, PixelFormat::i420}) {
    std::vector<uint8_t> pixels(size_t{64} * 48 * 4);
    const FrameView frame = FrameView::packed(pixels.data(), {64, 48}, format);
    for (const auto& [x, y] : {std::pair(9, 7), std::pair(41, 33)})
      pixels[y * frame.planes[0].stride + x * frame.bytes_per_pixel(0)] = 255;
    const Model model = function_model(find_bright);
    const std::vector<Box> regions{{5, 3, 20.5F, 20}, {33, 31, 900, 900}, {70, 0, 80, 9}};
    EXPECT_THAT(
        model.detector().detect(frame, regions, {}),
        ElementsAre(Field(&Detection::box, Box{9, 7, 10, 8}), Field(&Detection::box, Box{41, 33, 42, 34})));
    EXPECT_THAT(model.detector().detect(frame, {}, {}),
                ElementsAre(Field(&Detection::box, Box{9, 7, 42, 34})));
  }
}

TEST(Regions, KeepTheirColours) {
  std::vector<uint8_t> pixels(size_t{16} * 16 * 3 / 2);
  for (size_t at = 0; at < pixels.size(); ++at) pixels[at] = 60 + at * 37 % 120;
  for (const PixelFormat format : {PixelFormat::nv12, PixelFormat::i420}) {
    const FrameView frame = FrameView::packed(pixels.data(), {16, 16}, format);
    const Picture all = to_rgb(frame);
    detect_in_crops(frame, std::vector{Box{5, 7, 14, 14}}, [&](const FrameView& crop) {
      EXPECT_EQ(crop.size, (Size{10, 8}));
      const Picture part = to_rgb(crop);
      const uint8_t* const expected = all.view.planes[0].data + 3 * (9 * 16 + 4);
      EXPECT_TRUE(std::equal(expected, expected + 30, part.view.planes[0].data + 3 * 3 * 10));
      return std::vector<Detection>{};
    });
  }
}

TEST(Letterbox, PadsWithGreyAndOrdersThePlanes) {
  const std::array<uint8_t, 3> orange{255, 102, 0};
  const Placement placement{{3, 4}, {2, 1}, 1, 2};
  std::vector<float> input(size_t{3} * 3 * 4, -1);
  letterbox(FrameView::packed(orange.data(), {1, 1}), placement, {.normalisation = kZeroTo255, .bgr = true},
            input.data());
  for (int at = 0; at < 36; ++at)
    EXPECT_NEAR(input[at], at % 12 == 7 || at % 12 == 8 ? orange[2 - at / 12] : 114, 1e-3) << at;
  EXPECT_EQ(placement.to_picture({1, 2, 3, 3}, {10, 10}), (Box{0, 0, 10, 10}));
}

TEST(Resampler, GivesPlanesAndPixelsAlikeUnderEveryInstructionSet) {
  std::mt19937 random(1);
  for (const std::string& instruction_set : instruction_sets()) {
    force_instruction_set(instruction_set);
    for (int trial = 0; trial < 40; ++trial) {
      const auto side = [&] { return 1 + static_cast<int>(random() % 70); };
      const Size size{side(), side()}, resized{side(), side()};
      std::vector<uint8_t> pixels(size_t{3} * (size.width + 1) * (size.height + 1));
      for (uint8_t& sample : pixels) sample = random();
      Resampler resampler(
          FrameView::packed(pixels.data(), size, trial % 2 == 0 ? PixelFormat::i420 : PixelFormat::nv12),
          {resized, resized, Interpolation::aliased_bilinear}, {});
      const int width = resized.width, y = static_cast<int>(random() % resized.height);
      std::vector<float> planes(3 * width), packed(3 * width);
      resampler.line(y, {planes.data(), &planes[width], &planes[2 * width]}, 1);
      resampler.line(y, {packed.data(), &packed[1], &packed[2]}, 3);
      for (int at = 0; at < 3 * width; ++at)
        ASSERT_NEAR(planes[at % 3 * width + at / 3], packed[at], 1e-4) << instruction_set;
    }
  }
  force_instruction_set("");
}

TEST(MinScores, DifferByClassUnderEveryGate) {
  const Model model = function_model(
      [](const FrameView&) {
        return std::vector<Detection>{{{0, 0, 20, 20}, 0.35F, 0},
                                      {{30, 0, 50, 20}, 0.6F, 1},
                                      {{0, 30, 20, 50}, 0.8F, 2},
                                      {{30, 30, 50, 50}, 0.45F, 1}};
      },
      {.labels = {"person", "Fire_Truck", "dog"}, .usual_min_score = 0.5F});
  const std::vector<uint8_t> pixels(size_t{64} * 64, 90);
  for (const GateMode gate : {GateMode::off, GateMode::automatic}) {
    DetectOptions options{.gate = gate};
    parse_min_scores({"person=0.3", " 2 = 0.9"}, options);
    VideoDetector detector(model, options);

    const std::vector<Detection> boxes =
        detector(FrameView::packed(pixels.data(), {64, 64}, PixelFormat::grey)).detections;
    ASSERT_THAT(boxes,
                ElementsAre(Field(&Detection::label, "Fire_Truck"), Field(&Detection::label, "person")));
    EXPECT_FLOAT_EQ(boxes[0].score, 0.6F);
    EXPECT_FLOAT_EQ(boxes[1].score, 0.35F);
  }
  EXPECT_THAT([&] { VideoDetector(model, {.class_min_scores = {{"cat", 0.5F}}}); },
              fails_with<InputError>("no class 'cat'"));
  for (const std::vector<std::string>& words :
       {std::vector<std::string>{"0", "5"}, {"person"}, {"person="}, {"0.5x"}}) {
    DetectOptions options;
    EXPECT_THAT([&] { parse_min_scores(words, options); }, fails_with<InputError>("expected such as 0.5"));
  }
}

/// Fills one buffer again and again, and fails after ten frames.
class FailingSource : public FrameSource {
 public:
  std::optional<Frame> next() override {
    if (number_ == 10) throw InputError("it broke");
    pixels_.fill(0);
    pixels_.at(number_) = 255;
    return Frame{{FrameView::packed(pixels_.data(), {16, 1}, PixelFormat::grey), nullptr}, number_++};
  }
  int64_t expected_frames() const override { return 0; }

 private:
  std::array<uint8_t, 16> pixels_{};
  int64_t number_ = 0;
};

TEST(ThreadsAhead, FramesThatAreDetectedAheadComeInOrderAndBeforeAFailure) {
  VideoDetector detector(function_model(find_bright, {.gains_from_parallel_frames = true}),
                         {.gate = GateMode::off});
  FailingSource source;
  std::vector<float> places;
  EXPECT_THAT(
      [&] {
        detector.run(source,
                     [&](const FrameResult& result) { places.push_back(result.detections.at(0).box.x1); });
      },
      fails_with<InputError>("it broke"));
  EXPECT_THAT(places, ElementsAre(0, 1, 2, 3, 4, 5, 6, 7, 8, 9));
}

class Brightness : public ClassifierModel {
 public:
  explicit Brightness(std::vector<std::string> labels)
      : ClassifierModel({.name = "brightness", .labels = std::move(labels)}) {}

  Logits logits(std::span<const FrameView> pictures) const override {
    Logits rows;
    for (const FrameView& picture : pictures)
      rows.push_back({128, static_cast<float>(picture.planes[0].data[0])});
    return rows;
  }
};

TEST(ClassifierModel, NeedsOnlyLogits) {
  const Model model(std::make_shared<Brightness>(std::vector<std::string>{"dark", "bright"}));
  const uint8_t levels[] = {20, 250};
  const std::vector pictures{FrameView::packed(levels, {1, 1}, PixelFormat::grey),
                             FrameView::packed(levels + 1, {1, 1}, PixelFormat::grey)};
  Classifier classifier(model);
  EXPECT_THAT(classifier(pictures),
              ElementsAre(Field(&Classification::label, "dark"), Field(&Classification::label, "bright")));
  EXPECT_EQ(classifier.stats().exits.at(kFullExit), 2);
  EXPECT_THAT([&] { VideoDetector{model}; }, fails_with<ModelError>("is a classifier"));
  Classifier mislabelled(Model(std::make_shared<Brightness>(std::vector<std::string>{"only"})));
  EXPECT_THAT([&] { mislabelled(pictures); }, fails_with<ModelError>("a logit for each of its labels"));
}

}  // namespace
}  // namespace offramp
