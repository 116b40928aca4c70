#pragma once

#include <string>

// Compiled models from earlier runs. A cache that is damaged or cannot be written only costs time.
namespace offramp {

/// Empty if there is none.
std::string read_compiled(const std::string& key);

/// Makes room by dropping those that were used longest ago.
void keep_compiled(const std::string& key, const std::string& compiled);

}  // namespace offramp
