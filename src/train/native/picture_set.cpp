#include "train/native/picture_set.h"

#include <algorithm>
#include <set>

#include "base/files.h"
#include "base/hash.h"
#include "base/parallel.h"
#include "base/text.h"
#include "offramp/error.h"
#include "offramp/media.h"

namespace offramp {
namespace {

/// The first folder below `root`, or nothing for a picture that lies directly in it.
std::string class_of(const fs::path& file, const fs::path& root) {
  const fs::path below = file.lexically_relative(root);
  return below.has_parent_path() ? below.begin()->string() : "";
}

std::vector<std::string> class_names(const std::vector<fs::path>& files, const fs::path& root) {
  std::set<std::string, decltype(&natural_less)> names(natural_less);
  for (const fs::path& file : files) names.insert(class_of(file, root));
  if (names.size() == 1) return {};
  if (names.contains("")) {
    throw InputError(
        root.string(),
        " has pictures both in class folders and beside them; move those, or pass --ignore-labels");
  }
  const std::set<std::string> splits{"train", "training", "val", "valid", "validation", "test"};
  if (std::ranges::all_of(names,
                          [&](const std::string& name) { return splits.contains(lower_case(name)); })) {
    throw InputError("the folders in ", root.string(), " are splits, not classes; pass the one to train on");
  }
  return {names.begin(), names.end()};
}

/// Shuffles by each file's own name, so that adding a picture moves few others between the splits.
void shuffle(std::vector<fs::path>& files, const fs::path& root, uint64_t seed) {
  std::vector<std::pair<std::string, fs::path>> keyed;
  keyed.reserve(files.size());
  for (fs::path& file : files) {
    keyed.emplace_back(Hash().add(std::to_string(seed)).add(file.lexically_relative(root).native()).hex(),
                       std::move(file));
  }
  std::sort(keyed.begin(), keyed.end());
  std::ranges::transform(keyed, files.begin(), [](auto& entry) { return std::move(entry.second); });
}

void drop_unreadable(std::vector<fs::path>& files, const TrainExitsOptions& options) {
  std::vector<std::string> errors(files.size());
  parallel_with_progress("checking the pictures", std::ssize(files), options.progress, [&](int64_t index) {
    try {
      read_picture(files[index], 1);
    } catch (const InputError& error) {
      errors[index] = error.what();
      files[index].clear();
    }
  });
  for (const std::string& error : errors) {
    if (!error.empty()) options.warn(error);
  }
  std::erase(files, fs::path());
}

}  // namespace

PictureSet PictureSet::read(const fs::path& folder, const TrainExitsOptions& options) {
  constexpr size_t kMostPictures = 30000;  // Their features are held in memory.
  constexpr size_t kFewestPerSplit = 2;
  std::vector<fs::path> files = list_pictures(folder, true, options.warn);
  shuffle(files, folder, options.seed);
  if (files.size() > kMostPictures) {
    options.warn(concat("using a random ", kMostPictures, " of the ", files.size(), " pictures"));
    files.resize(kMostPictures);
  }
  drop_unreadable(files, options);

  PictureSet set;
  if (!options.ignore_labels && !files.empty()) set.classes = class_names(files, folder);
  std::vector<Example> examples;
  std::map<int64_t, size_t> taken;
  for (const fs::path& file : files) {
    const auto name =
        std::lower_bound(set.classes.begin(), set.classes.end(), class_of(file, folder), natural_less);
    examples.push_back({file, set.classes.empty() ? -1 : name - set.classes.begin()});
  }
  // Interleaving the three splits leaves each in random order.
  for (const Example& example : examples) {
    constexpr std::string_view kSplits = "ttvhtttthvttthttvtht";
    const char split = kSplits[taken[example.class_id]++ % kSplits.size()];
    (split == 't' ? set.training : split == 'v' ? set.validation : set.held_out).push_back(example);
  }
  if (std::min(set.validation.size(), set.held_out.size()) < kFewestPerSplit) {
    throw InputError(folder.string(), " has ", files.size(),
                     " readable pictures, too few to train and test on");
  }
  return set;
}

}  // namespace offramp
