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
  }
}

}  // namespace
}  // namespace offramp
