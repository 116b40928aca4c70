#pragma once

#include <functional>
#include <random>
#include <string>
#include <vector>

#include "scratch_folder.h"

namespace offramp::fuzz {

using Seeds = std::vector<std::string>;

/// A parser, and the code that first relies on what it read.
struct Target {
  std::string name;
  std::function<Seeds()> seeds;  ///< Each is valid.
  std::function<void(const std::string& input)> read;
  int quick_runs = 300;  ///< Mutations in the ordinary tests.

  /// The message of the `offramp::Error` that refused the input, or nothing. Any other exception is a fault.
  std::string refusal(const std::string& input) const;
};

std::vector<Target> text_targets();
std::vector<Target> tensor_targets();
std::vector<Target> model_targets();
std::vector<Target> remote_targets();

const std::vector<Target>& all_targets();
const Target& find_target(const std::string& name);

/// For the parsers that read only files.
const ScratchFolder& folder();

/// For what must hold of any input that is accepted.
void require(bool holds, const char* what);

/// One small change. Most keep JSON and tables well-formed, which changes to single bytes seldom do.
std::string mutate(std::string input, std::minstd_rand& random);

}  // namespace offramp::fuzz
