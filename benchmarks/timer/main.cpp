// The C++ side of speed.py. It loads a model, and then answers each line of its input with a time in seconds:
//
//   one THREADS FILE...     the pictures, one at a time
//   batch THREADS FILE...   the pictures, as a batch
//   video THREADS SIZE FRAMES FILE
//   peak                    instead of a time, the f32 operations a second of one core
#include <iomanip>
#include <iostream>
#include <sstream>

#include "backends/native/ops/packed_matrix.h"
#include "base/stopwatch.h"
#include "offramp/offramp.h"

namespace {

using namespace offramp;

/// A product that stays in cache keeps the multipliers full.
double peak_operations() {
  constexpr int64_t kRows = 48, kDepth = 512, kColumns = 64, kRepeats = 20;
  const Buffer zeros = allocate_floats(kDepth * kColumns);
  std::vector<float> out(kRows * kColumns);
  const kernels::Gemm gemm{
      .rows = {zeros.get(), 0, kDepth}, .panels = zeros.get(), .out = out.data(), .out_stride = kColumns};
  double seconds = 1;
  for (int trial = 0; trial < 200; ++trial) {
    const Stopwatch clock;
    for (int repeat = 0; repeat < kRepeats; ++repeat) kernels::gemm_block(gemm, {0, kRows}, {0, kColumns});
    seconds = std::min(seconds, clock.seconds());
  }
  return 2 * kRows * kDepth * kColumns * kRepeats / seconds;
}

double answer(const EarlyExitModel& model, std::istream& request) {
  std::string kind;
  int threads = 0, size = 0, frames = 0;
  request >> kind >> threads;
  if (kind == "peak") return peak_operations();
  if (kind == "video") request >> size >> frames;
  std::vector<std::string> files;
  for (std::string file; request >> std::quoted(file);) files.push_back(file);

  const Stopwatch clock;
  if (kind == "video") {
    VideoDetector detector(model, {.size = size, .gate = GateMode::off, .threads = threads});
    const auto video = open_video(files.at(0), {.threads = threads, .max_frames = frames});
    while (const std::optional<Frame> frame = video->next()) detector(*frame);
    return clock.seconds();
  }
  Classifier classifier(model, {.exits = false, .threads = threads});
  const auto load = [&](int64_t index) { return read_picture(files[index], classifier.decoding_size()); };
  if (kind == "batch") classifier.run(std::ssize(files), load, [](int64_t, const Classification&) {});
  for (int64_t index = 0; kind == "one" && index < std::ssize(files); ++index) classifier(load(index).view);
  return clock.seconds();
}

}  // namespace

int main(int count, char** words) try {
  const EarlyExitModel model = EarlyExitModel::load(count > 1 ? words[1] : kDefaultClassifier);
  for (std::string line; std::getline(std::cin, line);) {
    std::istringstream request(line);
    std::cout << answer(model, request) << '\n' << std::flush;
  }
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
