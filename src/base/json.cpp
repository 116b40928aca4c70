#include "base/json.h"

#include "base/files.h"

namespace offramp {

Json parse_json(std::string_view text, const std::string& origin) {
  constexpr size_t kMostBytes = size_t{16} << 20;
  constexpr int kMostDepth = 32;
  if (text.size() > kMostBytes) throw ModelError(origin, " has more than 16 MB of JSON");
  const auto limit_depth = [&](int depth, Json::parse_event_t /*event*/, Json& /*value*/) {
    if (depth > kMostDepth) throw ModelError(origin, " nests its JSON more than ", kMostDepth, " deep");
    return true;
  };
  Json parsed = reading_fields_of(origin, [&] { return Json::parse(text, limit_depth); });
  if (!parsed.is_structured()) throw ModelError(origin, " is damaged: expected a JSON object or list");
  return parsed;
}

Json read_json(const std::filesystem::path& path) {
  return parse_json(MappedFile(path).text(), path.string());
}

void check_format_version(const Json& stored, int known, const std::string& origin) {
  const int version = stored.at("format_version");
  if (version > known) {
    throw ModelError(origin, " has format version ", version, ", and this Offramp reads up to ", known,
                     "; upgrade Offramp");
  }
}

}  // namespace offramp
