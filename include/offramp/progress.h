#pragma once

#include <cstdint>
#include <functional>
#include <string>

namespace offramp {

/// Long calls report here several times a second, on the caller's thread. `total` is 0 when unknown.
/// Throwing from it cancels the call: the exception reaches the caller, and finished work is kept.
using Progress = std::function<void(const std::string& task, int64_t done, int64_t total)>;

/// Receives one line about input that was damaged but could be read past.
using Warn = std::function<void(const std::string& message)>;

inline void ignore_progress(const std::string& /*task*/, int64_t /*done*/, int64_t /*total*/) {}

/// Writes to standard error.
void print_warning(const std::string& message);

}  // namespace offramp
