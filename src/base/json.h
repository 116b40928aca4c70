#pragma once

#include <cmath>
#include <filesystem>
#include <limits>
#include <nlohmann/json.hpp>
#include <string>
#include <string_view>
#include <utility>

#include "offramp/error.h"

/// The library would cast any number to the integer that is asked for, whether it fits or not.
template <std::integral Integer>
  requires(!std::is_same_v<Integer, bool>)
struct nlohmann::adl_serializer<Integer> {
  struct Misfit : json::exception {
    explicit Misfit(const std::string& number)
        : json::exception(0, ("[json] " + number + " is out of range or not a whole number").c_str()) {}
  };

  template <class Value>
  static bool fits(const Value& number) {
    if (number.is_number_unsigned())
      return std::in_range<Integer>(*number.template get_ptr<const uint64_t*>());
    if (number.is_number_integer()) return std::in_range<Integer>(*number.template get_ptr<const int64_t*>());
    const double value = number.template get<double>();
    return value == std::floor(value) && value >= static_cast<double>(std::numeric_limits<Integer>::min()) &&
           value < std::ldexp(1.0, std::numeric_limits<Integer>::digits);
  }

  template <class Value>
  static void from_json(const Value& stored, Integer& value) {
    if (stored.is_number() && !fits(stored)) throw Misfit(stored.dump());
    nlohmann::from_json(stored, value);
  }

  template <class Value>
  static void to_json(Value& stored, Integer value) {
    nlohmann::to_json(stored, value);
  }
};

namespace offramp {

using Json = nlohmann::json;
using OrderedJson = nlohmann::ordered_json;

/// Parses stored JSON, within limits of size and nesting. Throws `ModelError`, naming `origin`.
Json parse_json(std::string_view text, const std::string& origin);
Json read_json(const std::filesystem::path& path);

/// File names need not be UTF-8; such bytes become U+FFFD.
template <class Value>
std::string dump_json(const Value& value, int indent = -1) {
  return value.dump(indent, ' ', false, Value::error_handler_t::replace);
}

/// Runs `read`, turning a missing field or one of the wrong type into a `ModelError` that names `origin`.
template <class Read>
auto reading_fields_of(const std::string& origin, const Read& read) {
  try {
    return read();
  } catch (const Json::exception& error) {
    const std::string_view message = error.what();
    throw ModelError(origin, " is damaged: ", message.substr(message.find("] ") + 2));
  }
}

/// Refuses stored data that a later release wrote.
void check_format_version(const Json& stored, int known, const std::string& origin);

}  // namespace offramp
