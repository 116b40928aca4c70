// Classifies pictures under a threshold that AdaEE's learner picks online.
#include <offramp/offramp.h>

#include <iostream>

int main(int count, char** words) try {
  if (count < 2) {
    std::cerr << "usage: classify_pictures PICTURE...\n";
    return 2;
  }
  offramp::Classifier classifier("mobilenet_v2", {.policy = std::make_shared<offramp::GainLearner>(0.1)});
  for (const char* path : std::span(words + 1, count - 1)) {
    const offramp::Classification result = classifier(offramp::read_picture(path).view);
    std::cout << path << ": " << result.label << " (" << result.confidence << ", " << result.exit << ")\n";
  }
} catch (const offramp::Error& error) {
  std::cerr << error.what() << "\n";
  return 1;
}
