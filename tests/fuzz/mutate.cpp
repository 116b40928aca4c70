#include <algorithm>
#include <array>

#include "targets.h"

namespace offramp::fuzz {
namespace {

constexpr std::array kNumbers{"0",     "1",          "-1",          "2",          "3",
                              "5",     "17",         "33",          "256",        "65536",
                              "0.5",   "2147483647", "-2147483648", "4294967297", "9223372036854775807",
                              "1e-44", "1e-30",      "1e18",        "1e30",       "-9223372036854775808",
                              "3e38",  "1e308",      "-1e308",      "1e-320",     "18446744073709551615"};
constexpr std::array kValues{"null", "true", "\"\"", "\"full\"", "[]", "{}", "[[]]", "[0]", "0", "NaN"};

/// The JSON string, list, object or word that starts at `begin`.
size_t value_length(const std::string& text, size_t begin) {
  int depth = 0;
  bool quoted = false;
  size_t end = begin;
  for (; end < text.size(); ++end) {
    const char letter = text[end];
    if (letter == '"') quoted = !quoted;
    if (quoted) continue;
    if (letter == '[' || letter == '{') ++depth;
    if (letter == ']' || letter == '}') --depth;
    if (depth < 0 || (letter == ',' && depth == 0)) break;
  }
  return end - begin;
}

}  // namespace

std::string mutate(std::string input, std::minstd_rand& random) {
  const auto below = [&](size_t end) { return random() % end; };
  const size_t anywhere = below(input.size() + 1);
  const auto after = [&](const char* marks) {
    return std::min(input.find_first_of(marks, anywhere), input.size() - 1) + 1;
  };
  if (input.empty()) return kValues[below(kValues.size())];
  switch (below(10)) {
    case 0:
      return input.erase(anywhere, 1 + below(below(2) == 0 ? 8 : input.size()));
    case 1:
      return input.insert(anywhere, input.substr(below(input.size()), 1 + below(32)));
    case 2:
    case 3:
      return input.replace(anywhere, 1, 1, static_cast<char>(below(2) == 0 ? 0xFF : random()));
    case 4: {
      const size_t begin = after(":[");
      return input.replace(begin, value_length(input, begin), kValues[below(kValues.size())]);
    }
    case 5: {  // One item of a list or an object goes, or comes twice.
      const size_t begin = after(",[{");
      const size_t length = value_length(input, begin);
      return below(2) == 0 ? input.erase(begin, length + 1)
                           : input.insert(begin, input.substr(begin, length) + ",");
    }
    default: {
      const size_t begin = after("-0123456789") - 1;
      return input.replace(begin, input.find_first_not_of("-+.e0123456789", begin) - begin,
                           kNumbers[below(kNumbers.size())]);
    }
  }
}

}  // namespace offramp::fuzz
