#include "backends/native/nets/teem.h"
#include "backends/native/ops/attention.h"
#include "backends/native/ops/inverted_residual.h"
#include "random_layers.h"

namespace offramp {
namespace {

/// Each test compares the tuned form with the plain one, on random shapes, under one instruction set.
class TunedLayers : public EachInstructionSet {
 protected:
  static void expect_close(const at::Tensor& tuned, const at::Tensor& plain) {
    ASSERT_EQ(tuned.sizes(), plain.sizes());
    EXPECT_LE(tuned.sub(plain).abs().max().item<double>(), 2e-5 * (1 + plain.abs().max().item<double>()))
        << plain.sizes();
  }

  void expect_same_conv(int64_t inputs, int64_t outputs, int64_t size, int64_t stride, int64_t longest_side) {
    const ConvSpec spec{weights({outputs, inputs, size, size}), noise({outputs}), norm(outputs), stride,
                        static_cast<Activation>(between(0, 2))};
    const at::Tensor maps =
        noise({between(1, 2), inputs, between(1, longest_side), between(1, longest_side)});
    const Conv plain(spec, kPlain);
    const at::Tensor residual = between(0, 1) == 0 ? at::Tensor() : noise(plain(maps).sizes());
    expect_close(Conv(spec, kTuned)(maps, residual), plain(maps, residual));
  }
};

TEST_P(TunedLayers, InstructionSetIsTheOneAskedFor) { EXPECT_EQ(instruction_sets().front(), GetParam()); }

TEST_P(TunedLayers, DirectConv) {
  for (int round = 0; round < 60; ++round) {
    expect_same_conv(one_of({1, 3, 17, 64, 200, 600}), one_of({1, 9, 24, 48, 92, 130}), one_of({1, 1, 3, 7}),
                     between(1, 2), 14);
  }
}

TEST_P(TunedLayers, WinogradConv) {
  for (int round = 0; round < 24; ++round)
    expect_same_conv(one_of({16, 48, 64}), one_of({16, 32, 80}), 3, 1, 60);
}

TEST_P(TunedLayers, Linear) {
  for (int round = 0; round < 30; ++round) {
    const int64_t inputs = one_of({1, 5, 256, 513, 1100});
    const int64_t outputs = between(1, 300);
    const int64_t count = one_of({1, 2, 5, 7, 100, 400});
    const at::Tensor weight = weights({outputs, inputs});
    const at::Tensor bias = noise({outputs});
    const at::Tensor rows = noise({count, inputs});
    const at::Tensor residual = noise({count, outputs});
    expect_close(Linear(weight, bias, kTuned, Activation::relu)(rows, residual),
                 Linear(weight, bias, kPlain, Activation::relu)(rows, residual));
  }
}

TEST_P(TunedLayers, EveryWayToSplitColumnsIntoTiles) {
  const at::Tensor rows = noise({7, 9});
  for (int64_t outputs = 1; outputs <= 160; ++outputs) {
    const at::Tensor weight = weights({outputs, 9});
    const at::Tensor bias = noise({outputs});
    const at::Tensor residual = noise({7, outputs});
    expect_close(Linear(weight, bias, kTuned)(rows, residual), Linear(weight, bias, kPlain)(rows, residual));
  }
}

TEST_P(TunedLayers, InvertedResidual) {
  for (int round = 0; round < 40; ++round) {
    const int64_t inputs = one_of({5, 16, 24});
    const int64_t wide = inputs * one_of({1, 6});
    const int64_t outputs = one_of({inputs, 20});
    std::optional<ConvSpec> expand;
    if (wide > inputs) expand = {weights({wide, inputs, 1, 1}), {}, norm(wide), 1, Activation::relu6};
    const ConvSpec depthwise{weights({wide, 1, 3, 3}), {}, norm(wide), between(1, 2), Activation::relu6};
    const ConvSpec project{weights({outputs, wide, 1, 1}), {}, norm(outputs)};
    const at::Tensor maps = noise({between(1, 2), inputs, between(1, 20), between(1, 45)});
    expect_close(InvertedResidual(expand, depthwise, project, kTuned)(maps),
                 InvertedResidual(expand, depthwise, project, kPlain)(maps));
  }
}

TEST_P(TunedLayers, MaxPool) {
  for (int round = 0; round < 20; ++round) {
    const at::Tensor maps = noise({2, one_of({16, 64}), between(1, 30), between(1, 30)});
    EXPECT_TRUE(max_pool(maps, kTuned).equal(max_pool(maps, kPlain)));
  }
}

TEST_P(TunedLayers, Attention) {
  for (int round = 0; round < 20; ++round) {
    const int64_t heads = between(1, 8);
    const int64_t width = heads * one_of({4, 20, 32});
    const at::Tensor queries = noise({between(1, 110), width});
    const at::Tensor keys = noise({one_of({1, 15, 140, 600}), width});
    const at::Tensor values = noise(keys.sizes());
    expect_close(attend(queries, keys, values, heads, kTuned), attend(queries, keys, values, heads, kPlain));
  }
}

TEST_P(TunedLayers, Teem) {
  const BatchNorm batch_norm = norm(16);
  const Weights stored({{"attention.weight", weights({1, 64, 3, 3})},
                        {"attention.bias", noise({1})},
                        {"conv.weight", weights({16, 32, 3, 3})},
                        {"norm.weight", batch_norm.weight},
                        {"norm.bias", batch_norm.bias},
                        {"norm.running_mean", batch_norm.mean},
                        {"norm.running_var", batch_norm.variance},
                        {"linear.weight", weights({2, 16})},
                        {"linear.bias", noise({2})}},
                       "test");
  for (int round = 0; round < 10; ++round) {
    const at::Tensor current = noise({2, 32, between(1, 20), between(1, 20)});
    const at::Tensor reference = noise(current.sizes());
    expect_close(Teem(stored, 32, kTuned)(current, reference), Teem(stored, 32, kPlain)(current, reference));
  }
}

INSTANTIATE_TEST_SUITE_P(Each, TunedLayers, testing::ValuesIn(instruction_sets()),
                         [](const auto& set) { return set.param; });

}  // namespace
}  // namespace offramp
