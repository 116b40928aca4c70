#include <cstdlib>

#include "offramp/media.h"
#include "offramp/model.h"
#include "offramp/model_interfaces.h"
#include "support.h"

namespace offramp {
namespace {

TEST(ExportedDetectors, FindInARegionWhatTheyFindInTheWholeFrame) {
  const char* const folder = std::getenv("OFFRAMP_TEST_DATA");
  if (folder == nullptr) GTEST_SKIP() << "needs OFFRAMP_TEST_DATA";
  const std::filesystem::path data = folder;
  const Frame frame = read_frame(data / "tracks/mot16-11.mp4", 0);
  for (const char* const name : {"yolo11n.onnx", "yolo11n-dynamic.onnx", "yolox_nano.onnx"}) {
    SCOPED_TRACE(name);
    const Model model = open_model(data / "models" / name);
    const auto surest = [&](std::span<const Box> regions) {
      const std::vector<Detection> found = model.detector().detect(frame.view, regions, {});
      return found.empty() ? Box{} : std::ranges::max(found, {}, &Detection::score).box;
    };
    const Box person{405, 290, 510, 590}, around{340, 220, 520, 660};
    EXPECT_LT(iou(surest({}), person), 0.1) << "someone else is the clearest in the whole frame";
    EXPECT_GT(iou(surest({&around, 1}), person), 0.8);
    EXPECT_GT(model.detector().region_grid({640, 480}, {}).value().cells, 0);
    EXPECT_EQ(model.detector().region_grid({3840, 2160}, {}).value().cells, 0);
  }
}

TEST(ExportedDetectors, AFixedShapeGivesARegionTheBoxesOfTheDynamicExport) {
  const char* const folder = std::getenv("OFFRAMP_TEST_DATA");
  if (folder == nullptr) GTEST_SKIP() << "needs OFFRAMP_TEST_DATA";
  const std::filesystem::path data = folder;
  const Frame frame = read_frame(data / "tracks/mot16-11.mp4", 0);
  const Model fixed = open_model(data / "models/yolo11n.onnx"),
              dynamic = open_model(data / "models/yolo11n-dynamic.onnx");
  for (const Box& region : {Box{192, 96, 768, 864}, Box{0, 192, 1920, 768}}) {
    const std::vector<Detection> found =
        fixed.detector().detect(frame.view, {&region, 1}, {.min_score = 0.2F});
    const std::vector<Detection> right =
        dynamic.detector().detect(frame.view, {&region, 1}, {.min_score = 0.2F});
    ASSERT_EQ(found.size(), right.size());
    ASSERT_FALSE(right.empty());
    for (size_t index = 0; index < right.size(); ++index) {
      EXPECT_GT(iou(found[index].box, right[index].box), 0.999);
      EXPECT_NEAR(found[index].score, right[index].score, 1e-3);
    }
  }
}

}  // namespace
}  // namespace offramp
