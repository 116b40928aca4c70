// The whole of each classifier on one picture, through the C++ interface.
#include <benchmark/benchmark.h>

#include "offramp/classifier.h"

namespace offramp {
namespace {

void whole_model(benchmark::State& state, const char* name) {
  Classifier classifier(name, {.exits = false, .threads = static_cast<int>(state.range(0))});
  const std::vector<uint8_t> pixels(size_t{300} * 200 * 3, 100);
  while (state.KeepRunning()) classifier(FrameView::packed(pixels.data(), {300, 200}));
}

void by_threads(benchmark::internal::Benchmark* benchmark) {
  benchmark->ArgName("threads")->Arg(1)->Arg(0)->UseRealTime()->Unit(benchmark::kMillisecond);
}

BENCHMARK_CAPTURE(whole_model, mobilenet_v2, "mobilenet_v2")->Apply(by_threads);
BENCHMARK_CAPTURE(whole_model, resnet18, "resnet18")->Apply(by_threads);
BENCHMARK_CAPTURE(whole_model, resnet50, "resnet50")->Apply(by_threads);

}  // namespace
}  // namespace offramp
