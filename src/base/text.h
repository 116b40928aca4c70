#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace offramp {

/// ASCII letters only.
std::string lower_case(std::string_view text);

std::string_view trim(std::string_view text);

/// As one word of a shell command.
std::string shell_word(const std::string& text);

bool is_utf8(std::string_view text);

std::string join(const std::vector<std::string>& parts, std::string_view separator = ", ");

std::vector<std::string> split(std::string_view text, char separator);

/// The shortest text that reads back as `value`, without an exponent, whatever the locale.
std::string number_text(double value);

/// Orders names as people count: "2.jpg" before "10.jpg", whatever the case.
bool natural_less(std::string_view a, std::string_view b);

/// A URL fit for messages and results. Other text is returned as it is.
std::string without_password(const std::string& url);

/// Throws `InputError` unless it can stand in an HTTP header.
void check_token(const std::string& token);

}  // namespace offramp
