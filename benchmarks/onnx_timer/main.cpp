// The C++ sides of onnx_speed.py. Each prints the seconds that its frames took. Only Offramp's include
// compiling.
//
//   offramp_onnx_timer offramp MODEL VIDEO
//   offramp_onnx_timer bare MODEL FRAMES HEIGHT WIDTH    OpenVINO's calls alone, on one input that is ready
#include <iostream>
#include <openvino/runtime/core.hpp>

#include "base/stopwatch.h"
#include "offramp/offramp.h"

namespace {

using namespace offramp;

double bare_calls(const std::string& file, int frames, int64_t height, int64_t width) {
  ov::Core core;
  const std::shared_ptr<ov::Model> model = core.read_model(file);
  model->reshape(ov::PartialShape{1, 3, height, width});  // A fixed shape is its fastest.
  ov::InferRequest request = core.compile_model(model, "CPU", ov::hint::inference_precision(ov::element::f32))
                                 .create_infer_request();
  ov::Tensor input = request.get_input_tensor();
  std::fill_n(input.data<float>(), input.get_size(), 0.5F);
  request.infer();
  const Stopwatch clock;
  for (int frame = 0; frame < frames; ++frame) request.infer();
  return clock.seconds();
}

double file_to_results(const std::string& model, const std::string& video) {
  VideoDetector detector(model, {.gate = GateMode::off});
  const Stopwatch clock;
  detector.run(*open_video(video), [](const FrameResult& /*result*/) {});
  return clock.seconds();
}

}  // namespace

int main(int count, char** first) try {
  const std::vector<std::string> words(first, first + count);
  std::cout << (words.at(1) == "bare" ? bare_calls(words.at(2), std::stoi(words.at(3)),
                                                   std::stoi(words.at(4)), std::stoi(words.at(5)))
                                      : file_to_results(words.at(2), words.at(3)))
            << '\n';
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
