#include "base/json.h"

#include "base/files.h"

namespace offramp {

namespace {

// The parser's own callback could check this, but with one it takes quadratic time over a list of objects.
void check_depth(std::string_view text, const std::string& origin) {
  constexpr int kMostDepth = 32;
  int depth = 0;
  bool quoted = false;
  for (size_t at = 0; at < text.size(); ++at) {
    const char letter = text[at];
    if (letter == '\\') ++at;
    if (letter == '"') quoted = !quoted;
    if (quoted) continue;
    depth += letter == '[' || letter == '{' ? 1 : letter == ']' || letter == '}' ? -1 : 0;
    if (depth > kMostDepth) throw ModelError(origin, " nests its JSON more than ", kMostDepth, " deep");
  }
}

}  // namespace

Json parse_json(std::string_view text, const std::string& origin) {
  constexpr size_t kMostBytes = size_t{16} << 20;
  if (text.size() > kMostBytes) throw ModelError(origin, " has more than 16 MB of JSON");
  check_depth(text, origin);
  Json parsed = reading_fields_of(origin, [&] { return Json::parse(text); });
  if (!parsed.is_structured()) throw ModelError(origin, " is damaged: expected a JSON object or list");
  return parsed;
}

Json read_json(const std::filesystem::path& path) {
  const MappedFile file(path);
  if (file.text().starts_with("\xFF\xFE")) throw ModelError(path.string(), " is UTF-16; save it as UTF-8");
  return parse_json(file.text(), path.string());
}

void check_format_version(const Json& stored, int known, const std::string& origin) {
  const int version = stored.at("format_version");
  if (version > known) {
    throw ModelError(origin, " has format version ", version, ", and this Offramp reads up to ", known,
                     "; upgrade Offramp");
  }
}

}  // namespace offramp
