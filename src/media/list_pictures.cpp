#include <algorithm>
#include <set>

#include "base/files.h"
#include "base/text.h"
#include "media/pictures.h"
#include "offramp/error.h"
#include "offramp/media.h"

namespace offramp {
namespace {

/// `above` has the folders on the way here, so that a link back to one of them is not followed.
void collect_pictures(const fs::path& folder, bool recursive, const Warn& unreadable,
                      std::set<fs::path> above, std::vector<fs::path>& pictures) {
  std::error_code error;
  if (!above.insert(fs::canonical(folder, error)).second) return;
  for (fs::directory_iterator entry(folder, error); !error && entry != fs::end(entry);
       entry.increment(error)) {
    std::error_code broken_link;  // Reading it will name the cause.
    if (entry->path().filename().native().starts_with('.')) continue;
    if (!entry->is_directory(broken_link)) {
      if (has_picture_extension(entry->path())) pictures.push_back(entry->path());
    } else if (recursive) {
      collect_pictures(entry->path(), true, unreadable, above, pictures);
    }
  }
  if (!error) return;
  const std::string message = concat("cannot read ", folder.string(), ": ", error.message());
  if (above.size() == 1) throw InputError(message);
  unreadable(message);
}

}  // namespace

bool has_picture_extension(const fs::path& path) {
  static const std::set<std::string> extensions = {".jpg", ".jpeg", ".jpe", ".jfif", ".png",
                                                   ".bmp", ".webp", ".tif", ".tiff", ".ppm",
                                                   ".pgm", ".pnm",  ".gif", ".heic", ".avif"};
  return extensions.contains(extension_of(path));
}

std::vector<fs::path> list_pictures(const fs::path& folder, bool recursive, const Warn& unreadable) {
  std::vector<fs::path> pictures;
  collect_pictures(folder, recursive, unreadable, {}, pictures);
  std::sort(pictures.begin(), pictures.end(),
            [](const fs::path& a, const fs::path& b) { return natural_less(a.native(), b.native()); });
  return pictures;
}

}  // namespace offramp
