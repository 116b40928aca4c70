// offramp_fuzz                          lists the targets
// offramp_fuzz TARGET FOLDER [FLAG...]  fuzzes one with libFuzzer, from its seeds and what the folder holds
// offramp_fuzz TARGET FILE              runs one input

#include <array>
#include <fstream>
#include <iostream>

#include "base/files.h"
#include "offramp/error.h"
#include "targets.h"

using namespace offramp;

namespace {

const fuzz::Target* target = nullptr;

void write_seeds(const fs::path& corpus) {
  make_folder(corpus);
  for (int number = 0; const std::string& seed : target->seeds())
    std::ofstream(corpus / concat("seed-", ++number), std::ios::binary) << seed;
}

}  // namespace

// NOLINTBEGIN(readability-identifier-naming): libFuzzer's names.
extern "C" {

size_t LLVMFuzzerMutate(uint8_t* data, size_t size, size_t room);

int LLVMFuzzerInitialize(int* argc, char*** argv) {
  static std::vector<char*> arguments(*argv, *argv + *argc + 1);
  if (*argc < 3) {
    for (const fuzz::Target& each : fuzz::all_targets()) std::cout << each.name << "\n";
    std::exit(0);
  }
  target = &fuzz::find_target(arguments[1]);
  if (!fs::is_regular_file(arguments[2])) write_seeds(arguments[2]);
  // They come first, so the command line overrides them. Leaks are still looked for at the end.
  static std::array<std::string, 5> defaults{"-timeout=10", "-malloc_limit_mb=256", "-mutate_depth=2",
                                             "-print_final_stats=1", "-detect_leaks=0"};
  arguments.erase(arguments.begin() + 1);
  for (std::string& flag : defaults) arguments.insert(arguments.begin() + 1, flag.data());
  *argc = static_cast<int>(arguments.size()) - 1;
  *argv = arguments.data();
  return 0;
}

size_t LLVMFuzzerCustomMutator(uint8_t* data, size_t size, size_t room, unsigned seed) {
  std::minstd_rand random(seed);
  if (random() % 2 == 0) return LLVMFuzzerMutate(data, size, room);
  return fuzz::mutate({data, data + size}, random).copy(reinterpret_cast<char*>(data), room);
}

int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  target->refusal({data, data + size});
  return 0;
}
}
// NOLINTEND(readability-identifier-naming)
