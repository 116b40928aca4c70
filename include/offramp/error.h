#pragma once

#include <sstream>
#include <stdexcept>
#include <string>
#include <type_traits>

namespace offramp {

/// Joins anything that a stream can print.
template <class... Parts>
std::string concat(const Parts&... parts) {
  std::ostringstream text;
  (text << ... << parts);
  return text.str();
}

/// The base of all that Offramp throws. The message is one line that names the cause.
class Error : public std::runtime_error {
 public:
  template <class... Parts>
  explicit Error(const std::string& first, const Parts&... rest)
      : std::runtime_error(concat(first, rest...)) {}
};

/// An argument, picture, video or text file that cannot be used.
class InputError : public Error {
  using Error::Error;
};

/// Weights, exits or saved state that are missing, damaged or made for another network.
class ModelError : public Error {
  using Error::Error;
};

class DownloadError : public Error {
  using Error::Error;
};

class WriteError : public Error {
  using Error::Error;
};

/// For a `Progress` callback to throw.
class Cancelled : public Error {
 public:
  Cancelled() : Error("cancelled") {}
};

/// Returns `value`, or throws `InputError` if it is NaN or outside `least` to `most`.
template <class Number>
Number checked(const char* name, Number value, std::type_identity_t<Number> least,
               std::type_identity_t<Number> most) {
  if (!(value >= least && value <= most))
    throw InputError(name, " is ", value, "; expected ", least, " to ", most);
  return value;
}

}  // namespace offramp
