#include "base/hash.h"

#define XXH_INLINE_ALL
#include <xxhash.h>

#include <iomanip>

#include "offramp/error.h"

namespace offramp {

Hash& Hash::add(const void* data, size_t bytes) {
  value_ = XXH3_64bits_withSeed(data, bytes, value_);
  return *this;
}

std::string Hash::hex() const { return concat(std::hex, std::setfill('0'), std::setw(16), value_); }

}  // namespace offramp
