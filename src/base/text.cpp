#include "base/text.h"

#include <algorithm>
#include <array>
#include <charconv>
#include <nlohmann/json.hpp>
#include <ranges>
#include <regex>

#include "offramp/error.h"

namespace offramp {
namespace {

char lower(char letter) {
  return letter >= 'A' && letter <= 'Z' ? static_cast<char>(letter - 'A' + 'a') : letter;
}

bool is_digit(char letter) { return letter >= '0' && letter <= '9'; }

/// Removes the leading number from `text` and returns it without its leading zeros.
std::string_view take_number(std::string_view& text) {
  text.remove_prefix(std::min(text.find_first_not_of('0'), text.size()));
  const std::string_view number = text.substr(0, text.find_first_not_of("0123456789"));
  text.remove_prefix(number.size());
  return number;
}

}  // namespace

std::string lower_case(std::string_view text) {
  std::string lowered(text);
  std::transform(lowered.begin(), lowered.end(), lowered.begin(), lower);
  return lowered;
}

std::string_view trim(std::string_view text) {
  constexpr std::string_view kSpace = " \t\r\n";
  text.remove_prefix(std::min(text.find_first_not_of(kSpace), text.size()));
  return text.substr(0, text.find_last_not_of(kSpace) + 1);
}

std::string shell_word(const std::string& text) {
  const auto is_plain = [](char letter) {
    return is_digit(letter) || (lower(letter) >= 'a' && lower(letter) <= 'z') ||
           std::string_view("/._-+").find(letter) != std::string_view::npos;
  };
  if (!text.empty() && std::ranges::all_of(text, is_plain)) return text;
  std::string quoted = "'";
  for (const char letter : text) quoted += letter == '\'' ? "'\\''" : std::string(1, letter);
  return quoted + "'";
}

bool is_utf8(std::string_view text) try {
  return !nlohmann::json(text).dump().empty();  // It throws at the first wrong byte.
} catch (const nlohmann::json::type_error&) {
  return false;
}

std::string join(const std::vector<std::string>& parts, std::string_view separator) {
  std::string joined;
  for (size_t index = 0; index < parts.size(); ++index)
    joined.append(index > 0 ? separator : "").append(parts[index]);
  return joined;
}

std::vector<std::string> split(std::string_view text, char separator) {
  std::vector<std::string> parts;
  for (const auto part : std::views::split(text, separator)) parts.emplace_back(part.begin(), part.end());
  return parts;
}

std::string number_text(double value) {
  std::array<char, 400> text{};
  return {text.data(), std::to_chars(text.begin(), text.end(), value, std::chars_format::fixed).ptr};
}

bool natural_less(std::string_view a, std::string_view b) {
  const bool tie_break = a < b;
  while (!a.empty() && !b.empty()) {
    if (is_digit(a[0]) && is_digit(b[0])) {
      const std::string_view left = take_number(a);
      const std::string_view right = take_number(b);
      if (left != right) return left.size() != right.size() ? left.size() < right.size() : left < right;
    } else if (lower(a[0]) != lower(b[0])) {
      return static_cast<unsigned char>(lower(a[0])) < static_cast<unsigned char>(lower(b[0]));
    } else {
      a.remove_prefix(1);
      b.remove_prefix(1);
    }
  }
  return a.empty() && b.empty() ? tie_break : a.empty();
}

std::string without_password(const std::string& url) {
  constexpr size_t kLongestAddress = 4096;   // std::regex recurses on each letter.
  const size_t scheme_end = url.find(":/");  // A path class may have merged the two slashes.
  if (scheme_end == std::string::npos) return url;
  // Many cameras take it in the path or the query.
  static const std::regex secret("((pas|pw|psw|token|key|secret|auth|sig)[a-z_-]{0,20}=)[^&;]*",
                                 std::regex::icase);
  const std::string text = url.substr(0, kLongestAddress);
  const size_t start = text.find_first_not_of('/', scheme_end + 1);
  const size_t path = std::min(text.find_first_of("/?#", start), text.size());
  const std::string masked = text.substr(0, path) + std::regex_replace(text.substr(path), secret, "$1***");
  const size_t at = masked.rfind('@');
  const bool has_user =
      at != std::string::npos && at > scheme_end && (at < path || masked.find(':', start) < at);
  if (has_user) return masked.substr(0, start) + masked.substr(at + 1);
  // A password that looks like a path with a secret in it has lost the @ that ends it.
  const size_t colon = text.find(':', start);
  const bool lost_at = colon < path && text[start] != '[' && url.find('@', path) != std::string::npos &&
                       text.find_first_not_of("0123456789", colon + 1) < path;
  return lost_at ? text.substr(0, start) + "***" : masked;
}

void check_token(const std::string& token) {
  if (std::ranges::any_of(token, [](char letter) { return letter <= ' ' || letter > '~'; }))
    throw InputError(
        "a token may hold only ASCII letters, digits and punctuation; its file must be one line of UTF-8");
}

}  // namespace offramp
