#pragma once

#include <cstdint>
#include <string>
#include <string_view>

namespace offramp {

/// A running XXH3 hash. It tells data apart; it is no defence against forgery. Stored files depend on it.
class Hash {
 public:
  Hash& add(const void* data, size_t bytes);
  Hash& add(std::string_view text) { return add(text.data(), text.size()); }
  std::string hex() const;

 private:
  uint64_t value_ = 0;
};

}  // namespace offramp
