// Puts a detector of our own behind a gate. It finds whatever is strongly red.
#include <offramp/offramp.h>

#include <iostream>

namespace {

std::vector<offramp::Detection> find_red(const offramp::FrameView& frame) {
  const offramp::Picture rgb = offramp::to_rgb(frame);
  offramp::Box box{offramp::kMaxSide, offramp::kMaxSide, 0, 0};
  for (int y = 0; y < frame.size.height; ++y) {
    const uint8_t* pixel = rgb.view.planes[0].data + y * rgb.view.planes[0].stride;
    for (int x = 0; x < frame.size.width; ++x, pixel += 3) {
      if (pixel[0] - std::max(pixel[1], pixel[2]) < 150) continue;
      box = {std::min<float>(box.x1, x), std::min<float>(box.y1, y), std::max<float>(box.x2, x + 1),
             std::max<float>(box.y2, y + 1)};
    }
  }
  if (box.area() == 0) return {};
  return {{.box = box, .label = "red"}};
}

}  // namespace

int main(int count, char** words) try {
  if (count != 2) {
    std::cerr << "usage: gate_own_detector VIDEO\n";
    return 2;
  }
  offramp::Gate gate(find_red);
  gate.run(*offramp::open_video(words[1]), [](const offramp::FrameResult& result) {
    for (const int track : result.entered)
      std::cout << "frame " << result.frame << ": " << track << " enters\n";
    for (const int track : result.left)
      std::cout << "frame " << result.frame << ": " << track << " has left\n";
  });
  std::cout << gate.stats().detector_runs() << " detector runs in " << gate.stats().frames << " frames\n";
} catch (const offramp::Error& error) {
  std::cerr << error.what() << "\n";
  return 1;
}
