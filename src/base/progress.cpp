#include "offramp/progress.h"

#include <iostream>

namespace offramp {

void print_warning(const std::string& message) { std::cerr << "offramp: warning: " + message + "\n"; }

}  // namespace offramp
