#pragma once

#include <filesystem>
#include <string>
#include <vector>

#include "base/json.h"

namespace offramp {

inline constexpr const char* kClassNamesFile = "class_names.json";

/// The form in which two spellings of a class's name are equal.
std::string class_key(std::string_view name);

/// From `label_names` or `id2label` in a `config.json`; empty if it has neither.
std::vector<std::string> read_labels(const Json& settings);

/// One name a line, or JSON: a list, or an object with `id2label`.
std::vector<std::string> read_class_names(const std::filesystem::path& path);

/// `names`, or the classes' numbers if there are none. Throws `ModelError` if `origin` has too many or few.
std::vector<std::string> complete_labels(std::vector<std::string> names, int64_t count,
                                         const std::string& origin);

/// COCO's names, numbered 0 to 79, or by its own ids if `count` is 91. Empty for any other count.
std::vector<std::string> coco_labels(int64_t count);

}  // namespace offramp
