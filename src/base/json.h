#pragma once

#include <filesystem>
#include <nlohmann/json.hpp>
#include <string>
#include <string_view>

#include "offramp/error.h"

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
