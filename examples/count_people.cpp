// Prints a line whenever the number of people in a video changes.
#include <offramp/offramp.h>

#include <iostream>

int main(int count, char** words) try {
  if (count != 2) {
    std::cerr << "usage: count_people VIDEO\n";
    return 2;
  }
  offramp::VideoDetector detector("detr_resnet50", {.size = 320, .classes = {"person"}});
  std::optional<size_t> people;
  detector.run(*offramp::open_video(words[1]), [&](const offramp::FrameResult& result) {
    if (people == result.detections.size()) return;
    people = result.detections.size();
    std::cout << result.time << " s: " << *people << " people\n";
  });
  std::cout << detector.stats().detector_runs() << " detector runs in " << detector.stats().frames
            << " frames\n";
} catch (const offramp::Error& error) {
  std::cerr << error.what() << "\n";
  return 1;
}
