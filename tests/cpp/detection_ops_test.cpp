#include "offramp/detection_ops.h"

#include <ATen/ops/arange.h>
#include <link.h>

#include "support.h"

namespace offramp {
namespace {

TEST(DetectionOps, WorkWithoutPythonOrTorchvision) {
  const std::vector<Box> boxes{{0, 0, 2, 2}, {0, 0, 2, 2.2F}, {1, 1, 3, 3}};
  EXPECT_THAT(nms(boxes, std::vector{0.8F, 0.9F, 0.7F}, 0.5F), testing::ElementsAre(1, 2));

  // On a ramp, the mean over a box is the value at its centre.
  const at::Tensor ramp = at::arange(16, at::kFloat).view({1, 1, 4, 4});
  const at::Tensor means = roi_align(ramp, boxes, {.size = 1}).flatten();
  EXPECT_FLOAT_EQ(means[0].item<float>(), 5);
  EXPECT_FLOAT_EQ(means[2].item<float>(), 10);

  std::vector<std::string> libraries;
  dl_iterate_phdr(
      [](dl_phdr_info* library, size_t /*size*/, void* names) {
        static_cast<std::vector<std::string>*>(names)->push_back(fs::path(library->dlpi_name).filename());
        return 0;
      },
      &libraries);
  EXPECT_THAT(libraries, testing::Contains("libtorch_cpu.so"));
  EXPECT_THAT(libraries, testing::Each(testing::Not(testing::ContainsRegex("python|vision"))));
}

}  // namespace
}  // namespace offramp
