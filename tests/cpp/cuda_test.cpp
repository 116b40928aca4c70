#include "ops/cuda.h"

#include <thread>

#include "offramp/error.h"
#include "ops/attention.h"
#include "ops/roi_align.h"
#include "ops/tensors.h"
#include "random_layers.h"

namespace offramp {
namespace {

constexpr Backend kHalf{.precision = Precision::f16, .device = Device::cuda};
constexpr double kHalfError = 3e-3;

class Cuda : public testing::Test, protected RandomLayers {
 protected:
  void SetUp() override try { require_cuda(); } catch (const InputError& error) {
    GTEST_SKIP() << error.what();
  }
};

TEST_F(Cuda, Conv) {
  for (int round = 0; round < 20; ++round) {
    const int64_t inputs = one_of({3, 64});
    const int64_t size = one_of({1, 3, 7});
    const ConvSpec spec{weights({48, inputs, size, size}),
                        {},
                        norm(48),
                        between(1, 2),
                        static_cast<Activation>(between(0, 2))};
    const at::Tensor maps = channels_last(noise({2, inputs, between(2, 20), between(2, 20)}));
    const Conv plain(spec, kPlain);
    const at::Tensor residual = noise(plain(maps).sizes());
    EXPECT_LT(relative_error(Conv(spec, kHalf)(kHalf.place(maps)), plain(maps)), kHalfError);
    EXPECT_LT(
        relative_error(Conv(spec, kHalf)(kHalf.place(maps), kHalf.place(residual)), plain(maps, residual)),
        kHalfError);
  }
}

TEST_F(Cuda, Attention) {
  const at::Tensor queries = noise({100, 256}).div(6);
  const at::Tensor keys = noise({140, 256});
  const at::Tensor values = noise({140, 256});
  EXPECT_LT(relative_error(attend(kHalf.place(queries), kHalf.place(keys), kHalf.place(values), 8, kHalf),
                           attend(queries, keys, values, 8, kPlain)),
            kHalfError);
}

TEST_F(Cuda, RegionsOfAPyramid) {
  const std::vector levels{channels_last(noise({1, 8, 20, 30})), channels_last(noise({1, 8, 1, 2}))};
  const std::vector<PyramidRegion> regions{
      {0, {0, 0, 30, 20}}, {1, {0.2F, 0, 2, 1}}, {0, {3.3F, 4.1F, 3.5F, 17}}, {0, {29.5F, 19.7F, 30, 20}}};
  const std::vector placed{kHalf.place(levels[0]), kHalf.place(levels[1])};
  EXPECT_LT(relative_error(align_regions(placed, regions, 7), align_regions(levels, regions, 7)), kHalfError);
}

TEST_F(Cuda, GraphsReplayOnNewInputsFromAnyThread) {
  ASSERT_TRUE(has_cuda_graphs());
  const ConvSpec spec{weights({16, 8, 3, 3})};
  const Conv conv(spec, kHalf);
  const GraphCache graphs;
  int host_runs = 0;
  const auto run = [&](const at::Tensor& maps) {
    return graphs.run(0, kHalf.place(maps), [&](const at::Tensor& input) {
      ++host_runs;
      return conv(input);
    });
  };
  std::vector<at::Tensor> inputs, outputs(40);
  for (size_t index = 0; index < outputs.size(); ++index)
    inputs.push_back(channels_last(noise({between(3, 4), 8, 9, 9})));
  {
    std::vector<std::jthread> threads;
    for (size_t index = 0; index < inputs.size(); ++index)
      threads.emplace_back([&, index] { outputs[index] = run(inputs[index]); });
  }
  for (size_t index = 0; index < inputs.size(); ++index)
    EXPECT_LT(relative_error(outputs[index], Conv(spec, kPlain)(inputs[index])), kHalfError);
  EXPECT_EQ(host_runs, 3);  // The first sight, the warm-up and the recording.
}

}  // namespace
}  // namespace offramp
