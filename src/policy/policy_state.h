#pragma once

#include <algorithm>
#include <cmath>

#include "base/json.h"

namespace offramp {

/// One list of a policy's fields serves to save it, to check a file and to load it.
class PolicyState {
 public:
  enum class Mode { save, check, load };

  PolicyState(Json& stored, Mode mode, std::string origin)
      : stored_(stored), mode_(mode), origin_(std::move(origin)) {}

  /// What the user chose. A file made with another value is refused.
  void setting(const std::string& name, const Json& value) {
    if (mode_ == Mode::save) stored_[name] = value;
    if (stored_.at(name) != value) {
      throw ModelError(origin_, " was saved with ", name, " ", stored_.at(name), ", not ", value,
                       "; use the same, or another state file");
    }
  }

  /// What the policy learned.
  template <class Value>
  void learned(const std::string& name, Value& value) {
    if (mode_ == Mode::save) stored_[name] = value;
    if (mode_ == Mode::check && !std::is_same_v<Value, uint64_t>) check_sizes(name);  // A seed may be any.
    const auto read = stored_.at(name).get<Value>();
    if (mode_ == Mode::load) value = read;
  }

  /// Several numbers under one name.
  template <class... Values>
  void learned(const std::string& name, std::tuple<Values&...> references) {
    std::tuple<Values...> values = references;
    learned(name, values);
    references = values;
  }

 private:
  /// No run comes near this size, and counting on from it cannot overflow.
  void check_sizes(const std::string& name) const {
    constexpr double kLargest = 1e15;
    for (const Json& number : stored_.at(name).flatten()) {
      if (number.is_number() && std::abs(number.get<double>()) > kLargest)
        throw ModelError(origin_, " is damaged: ", name, " is out of range");
    }
  }

  Json& stored_;
  Mode mode_;
  std::string origin_;
};

}  // namespace offramp
