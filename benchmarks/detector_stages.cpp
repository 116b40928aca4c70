// Where a frame's time goes, through the C++ interface.
#include <ATen/core/Tensor.h>
#include <benchmark/benchmark.h>

#include "offramp/model.h"

namespace offramp {
namespace {

struct Pass {
  explicit Pass(int64_t size) : input(model().preprocess(frame(), static_cast<int>(size))) {
    model().detect(input, features);
  }

  static const EarlyExitModel& model() {
    static const EarlyExitModel detr = EarlyExitModel::load(kDefaultDetector);
    return detr;
  }
  static FrameView frame() {
    static const std::vector<uint8_t> pixels(size_t{768} * 576 * 3 / 2, 100);
    return FrameView::packed(pixels.data(), {768, 576}, PixelFormat::i420);
  }

  at::Tensor input;
  std::vector<at::Tensor> features;
};

void preprocess(benchmark::State& state) {
  Pass::model();  // Loading is not timed.
  while (state.KeepRunning()) Pass::model().preprocess(Pass::frame(), static_cast<int>(state.range(0)));
}

void stage(benchmark::State& state) {
  const Pass pass(state.range(0));
  const int index = static_cast<int>(state.range(1));
  while (state.KeepRunning())
    Pass::model().run_stage(index, index == 0 ? pass.input : pass.features[index - 1]);
}

void teem(benchmark::State& state) {
  const Pass pass(state.range(0));
  const int index = static_cast<int>(state.range(1));
  while (state.KeepRunning()) Pass::model().teem(index, pass.features[index], pass.features[index]);
}

void transformer(benchmark::State& state) {
  Pass pass(state.range(0));
  while (state.KeepRunning()) Pass::model().detect(pass.input, pass.features);
}

BENCHMARK(preprocess)->Arg(320)->Arg(480)->UseRealTime()->Unit(benchmark::kMillisecond);
BENCHMARK(stage)->ArgsProduct({{320, 480}, {0, 1, 2, 3}})->UseRealTime()->Unit(benchmark::kMillisecond);
BENCHMARK(teem)->ArgsProduct({{320, 480}, {0, 1, 2, 3}})->UseRealTime()->Unit(benchmark::kMillisecond);
BENCHMARK(transformer)->Arg(320)->Arg(480)->UseRealTime()->Unit(benchmark::kMillisecond);

}  // namespace
}  // namespace offramp
