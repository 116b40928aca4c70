#pragma once

#include <functional>

namespace offramp::cli {

/// Carries out a command, and returns the exit status.
using Action = std::function<int()>;

/// After help or a usage error, which it prints, the action has only the status to give.
Action parse_arguments(int count, char** words);

}  // namespace offramp::cli
