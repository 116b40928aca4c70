#include <ATen/ops/cat.h>
#include <ATen/ops/ones.h>

#include "backends/native/ops/inverted_residual.h"
#include "backends/native/ops/torch_threads.h"
#include "random_layers.h"

namespace offramp {
namespace {

constexpr std::pair<Precision, double> kTolerances[] = {
    {Precision::int16, 2e-3}, {Precision::bf16, 6e-3}, {Precision::int8, 3e-2}};

class NarrowLayers : public EachInstructionSet {
 protected:
  /// `run(backend)` prepares layers and gives their output. For int8, they are first calibrated on that.
  template <class Run>
  static at::Tensor in_precision(Precision precision, const Run& run) {
    LayerObservers observers;
    run(Backend{.observers = &observers});
    LayerStatistics statistics;
    for (const auto& [name, observer] : observers) statistics[name] = observer->statistics();
    return run(Backend{.precision = precision, .statistics = &statistics});
  }

  template <class Run>
  static void expect_near_f32(const Run& run, double slack = 1) {
    const at::Tensor exact = run(kPlain);
    for (const auto& [precision, tolerance] : kTolerances) {
      const double error = relative_error(in_precision(precision, run), exact);
      EXPECT_LT(error, slack * tolerance) << to_string(precision) << exact.sizes();
      EXPECT_GT(error, 2e-6) << to_string(precision) << " ran in f32";
    }
  }
};

TEST_P(NarrowLayers, Conv) {
  for (int round = 0; round < 24; ++round) {
    const bool large = round % 4 < 2;  // Only these run in int8.
    const int64_t inputs = large ? one_of({270, 301}) : one_of({33, 50, 64});
    const int64_t outputs = large ? one_of({130, 144, 165}) : one_of({24, 32, 47, 80});
    const int64_t size = one_of({1, 3});
    const ConvSpec spec{weights({outputs, inputs, size, size}),
                        noise({outputs}),
                        norm(outputs),
                        between(1, 2),
                        static_cast<Activation>(between(0, 2)),
                        "conv"};
    const at::Tensor maps =
        noise({1, inputs, between(3, 15), between(3, 15)}).clamp_min(round % 2 == 0 ? 0 : -9);
    const at::Tensor residual = noise(Conv(spec, kPlain)(maps).sizes());
    expect_near_f32([&](const Backend& backend) { return Conv(spec, backend)(maps, residual); });
  }
}

TEST_P(NarrowLayers, InvertedResidual) {
  for (int round = 0; round < 8; ++round) {
    const int64_t inputs = one_of({16, 24, 96});
    const int64_t wide = 6 * inputs;
    const ConvSpec expand{weights({wide, inputs, 1, 1}), {}, norm(wide), 1, Activation::relu6, "expand"};
    const ConvSpec depthwise{weights({wide, 1, 3, 3}), {}, norm(wide), between(1, 2), Activation::relu6};
    const ConvSpec project{weights({24, wide, 1, 1}), {}, norm(24), 1, Activation::none, "project"};
    const at::Tensor maps = noise({1, inputs, between(3, 30), between(3, 70)});
    expect_near_f32(
        [&](const Backend& backend) { return InvertedResidual(expand, depthwise, project, backend)(maps); });
  }
}

// A row that points the way of the weights gives the largest sum that there can be.
TEST_P(NarrowLayers, NoSumOverflows) {
  for (const int64_t depth : {32, 700, 5000}) {
    const at::Tensor flat = at::ones({16, depth});
    const at::Tensor spiky = noise({8, depth}).pow(5);
    const at::Tensor directions = at::cat({flat, flat.neg(), spiky, weights({8, depth})});
    const ConvSpec spec{.weight = directions.view({-1, depth, 1, 1}), .name = "conv"};
    for (const at::Tensor& rows : {directions, directions.abs()}) {
      const at::Tensor maps = rows.t().reshape({1, depth, 1, -1});
      expect_near_f32([&](const Backend& backend) { return Conv(spec, backend)(maps); }, 2);
    }
  }
}

TEST_P(NarrowLayers, Int8LeavesSmallLayersInInt16) {
  for (const int64_t outputs : {128, 144}) {
    const ConvSpec spec{.weight = weights({outputs, 256, 1, 1}), .name = "conv"};
    const at::Tensor maps = noise({1, 256, 3, 3});
    const auto run = [&](const Backend& backend) { return Conv(spec, backend)(maps); };
    EXPECT_EQ(in_precision(Precision::int8, run).equal(in_precision(Precision::int16, run)), outputs == 128);
  }
}

TEST_P(NarrowLayers, Int16KeepsItsPrecisionAtAnyScale) {
  const at::Tensor weight = weights({40, 64});
  const at::Tensor bias = noise({40}).zero_();
  const Linear narrow(weight, bias, {.precision = Precision::int16});
  for (const double scale : {1e-9, 1.0, 1e9}) {
    const at::Tensor rows = noise({7, 64}).mul(scale);
    EXPECT_LT(relative_error(narrow(rows), Linear(weight, bias, kPlain)(rows)), 2e-4);
  }
  EXPECT_EQ(narrow(noise({1, 64}).zero_()).abs().max().item<float>(), 0);
  EXPECT_FALSE(narrow(noise({1, 64}).mul(NAN)).abs().lt(INFINITY).any().item<bool>());
}

TEST_P(NarrowLayers, AnswersDoNotDependOnTheThreads) {
  const ConvSpec spec{.weight = weights({200, 700, 1, 1}), .name = "conv"};
  const at::Tensor maps = noise({1, 700, 13, 19});
  for (const auto& [precision, tolerance] : kTolerances) {
    const at::Tensor difference = in_precision(precision, [&](const Backend& backend) {
      const Conv conv(spec, backend);
      const at::Tensor shared = conv(maps);
      const ThreadScope alone(torch_threads(1));
      return conv(maps).sub(shared);
    });
    EXPECT_EQ(difference.abs().max().item<float>(), 0);
  }
}

INSTANTIATE_TEST_SUITE_P(Each, NarrowLayers, testing::ValuesIn(instruction_sets()),
                         [](const auto& set) { return set.param; });

}  // namespace
}  // namespace offramp
