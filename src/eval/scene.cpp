#include "offramp/scene.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <set>

#include "base/files.h"
#include "base/number_table.h"
#include "base/text.h"
#include "offramp/error.h"
#include "offramp/media.h"

namespace offramp {
namespace {

int whole_number(const NumberTable& row, size_t column, int least) {
  const double value = row.at(column);
  if (value != std::floor(value) || value < least || value > INT32_MAX) {
    row.refuse(concat("column ", column + 1, " is ", value, "; expected a whole number from ", least));
  }
  return static_cast<int>(value);
}

struct MotColumns {
  size_t frame = 0, id = 1, left = 2, top = 3, width = 4, height = 5, flag = 6;
};

/// MOT's own order, unless a header names another.
MotColumns mot_columns(const NumberTable& row) {
  const std::vector<std::string>& header = row.header();
  const auto named = [&](std::initializer_list<const char*> names) {
    for (const char* name : names) {
      if (const auto found = std::ranges::find(header, name); found != header.end())
        return static_cast<size_t>(found - header.begin());
    }
    return SIZE_MAX;
  };
  // A bare x or y comes last: beside a box's left and top, it is a place in the world.
  const MotColumns columns{.frame = named({"frame", "frame_id"}),
                           .id = named({"id", "track_id"}),
                           .left = named({"bb_left", "left", "x1", "xmin", "x"}),
                           .top = named({"bb_top", "top", "y1", "ymin", "y"}),
                           .width = named({"bb_width", "width", "w"}),
                           .height = named({"bb_height", "height", "h"}),
                           .flag = named({"conf", "confidence", "score", "flag"})};
  const auto places = [](const MotColumns& of) {
    return std::array{of.frame, of.id, of.left, of.top, of.width, of.height};
  };
  if (places(columns) == places({})) return {};
  if (std::ranges::max(places(columns)) != SIZE_MAX) return columns;
  const bool is_title = header.size() < places(columns).size();
  const bool other_boxes = named({"x2", "xmax", "x_max", "right", "cx", "x_center"}) < MotColumns{}.flag;
  const auto fits = [](size_t place, size_t usual) { return place == usual || place > MotColumns{}.flag; };
  if (is_title || (!other_boxes && std::ranges::equal(places(columns), places({}), fits))) return {};
  row.refuse(
      "the header above does not fit MOT boxes; expected the columns frame, id, left, top, width and height");
}

std::vector<Detection> moving_regions(const FrameView& mask) {
  constexpr int kMoving = 213;  // Halfway from CDnet's "unknown" (170) to its "moving" (255).
  constexpr size_t kFewestPixels = 40;
  const int width = mask.size.width;
  const int height = mask.size.height;
  std::vector<bool> seen(static_cast<size_t>(width) * height);
  std::vector<std::pair<int, int>> region;
  const auto visit = [&](int x, int y) {
    if (x < 0 || y < 0 || x >= width || y >= height || seen[static_cast<size_t>(y) * width + x]) return;
    seen[static_cast<size_t>(y) * width + x] = true;
    const Plane& plane = mask.planes[0];
    if (plane.data[y * plane.stride + std::ptrdiff_t{x} * mask.bytes_per_pixel(0)] >= kMoving)
      region.emplace_back(x, y);
  };
  std::vector<Detection> boxes;
  for (int start = 0; start < width * height; ++start) {
    region.clear();
    visit(start % width, start / width);
    int left = width, top = height, right = 0, bottom = 0;
    for (size_t next = 0; next < region.size();) {
      const auto [x, y] = region[next++];
      left = std::min(left, x), top = std::min(top, y), right = std::max(right, x + 1),
      bottom = std::max(bottom, y + 1);
      for (int neighbour = 0; neighbour < 9; ++neighbour) visit(x + neighbour % 3 - 1, y + neighbour / 3 - 1);
    }
    if (region.size() < kFewestPixels) continue;
    boxes.push_back({Box{static_cast<float>(left), static_cast<float>(top), static_cast<float>(right),
                         static_cast<float>(bottom)}});
  }
  return boxes;
}

fs::path if_present(const fs::path& path) { return fs::exists(path) ? path : fs::path(); }

fs::path boxes_beside(fs::path path) {
  if (!path.has_filename()) path = path.parent_path();
  return if_present(fs::is_directory(path) ? path += ".boxes.txt" : path.replace_extension(".boxes.txt"));
}

bool has_video_extension(const fs::path& path) {
  static const std::set<std::string> extensions = {".mp4", ".m4v",  ".mov", ".mkv", ".webm", ".avi",
                                                   ".mpg", ".mpeg", ".ts",  ".mts", ".wmv",  ".flv"};
  return extensions.contains(extension_of(path));
}

void collect_scenes(const fs::path& path, int depth_left, std::vector<Scene>& scenes) {
  if (fs::is_directory(path / "input")) {
    scenes.push_back({path, path / "input", fs::exists(path / "groundtruth") ? path : fs::path()});
  } else if (fs::is_directory(path / "img1")) {
    scenes.push_back({path, path / "img1", if_present(path / "gt/gt.txt")});
  } else if (!fs::is_directory(path) || list_pictures(path).size() > 1) {
    scenes.push_back({path, path, boxes_beside(path)});
  } else if (depth_left > 0) {
    std::vector<fs::path> children(fs::directory_iterator(path), {});
    std::sort(children.begin(), children.end(),
              [](const auto& a, const auto& b) { return natural_less(a.native(), b.native()); });
    for (const fs::path& child : children) {
      if (child.filename().native().starts_with('.')) continue;
      if (fs::is_directory(child) || has_video_extension(child))
        collect_scenes(child, depth_left - 1, scenes);
    }
  }
}

}  // namespace

std::vector<Detection> GroundTruth::at(int64_t frame) const {
  const auto found = boxes.find(frame);
  return found == boxes.end() ? std::vector<Detection>{} : found->second;
}

GroundTruth read_mot(const fs::path& path) {
  constexpr size_t kMostBoxesInAFrame = 1000;
  GroundTruth truth;
  MotColumns columns;
  NumberTable::read(path, [&](const NumberTable& row) {
    if (truth.boxes.empty()) columns = mot_columns(row);
    std::vector<Detection>& boxes = truth.boxes[whole_number(row, columns.frame, 1) - 1];
    const auto pixels = [&](size_t column) { return static_cast<float>(row.at(column)); };
    const float left = pixels(columns.left) - 1, top = pixels(columns.top) - 1;
    const Box box{left, top, left + pixels(columns.width), top + pixels(columns.height)};
    if (!(box.width() >= 0 && box.height() >= 0 && std::isfinite(box.area()))) {
      row.refuse("the box has a negative or endless width or height");
    }
    if (!row.is_zero(columns.flag) && box.area() > 0)
      boxes.push_back({.box = box, .track_id = whole_number(row, columns.id, -1)});
    if (boxes.size() > kMostBoxesInAFrame)
      row.refuse(concat("its frame has over ", kMostBoxesInAFrame, " boxes"));
  });
  truth.first = truth.boxes.begin()->first;
  truth.last = truth.boxes.rbegin()->first;
  return truth;
}

GroundTruth read_cdnet(const fs::path& folder, const Progress& progress) {
  const std::vector<fs::path> masks = list_pictures(folder / "groundtruth");
  if (const size_t frames = list_pictures(folder / "input").size(); frames != masks.size()) {
    throw InputError(folder.string(), " has ", frames, " frames but ", masks.size(), " masks");
  }
  GroundTruth truth;
  NumberTable::read(folder / "temporalROI.txt", [&](const NumberTable& range) {
    truth.first = whole_number(range, 0, 1) - 1;
    truth.last = std::min<int64_t>(whole_number(range, 1, 1), std::ssize(masks)) - 1;
    if (truth.first > truth.last)
      range.refuse(concat("the range holds none of the ", masks.size(), " frames"));
  });
  for (int64_t frame = truth.first; frame <= truth.last; ++frame) {
    truth.boxes[frame] = moving_regions(read_picture(masks[frame]).view);
    progress("reading the masks of " + folder.string(), frame - truth.first, truth.last - truth.first);
  }
  return truth;
}

std::optional<GroundTruth> Scene::read_truth(const Progress& progress) const {
  if (truth.empty()) return std::nullopt;
  return fs::is_directory(truth) ? read_cdnet(truth, progress) : read_mot(truth);
}

std::vector<Scene> distinct_scenes(const std::vector<fs::path>& paths, const std::vector<Scene>& taken) {
  std::vector<Scene> scenes;
  for (const fs::path& path : paths) {
    for (Scene& scene : find_scenes(path)) {
      open_video(scene.frames, {.threads = 1});  // A bad path must not wait for the scenes before it.
      const auto same = [&](const Scene& other) { return fs::equivalent(other.frames, scene.frames); };
      if (std::none_of(scenes.begin(), scenes.end(), same) &&
          std::none_of(taken.begin(), taken.end(), same)) {
        scenes.push_back(std::move(scene));
      }
    }
  }
  return scenes;
}

std::vector<Scene> find_scenes(const fs::path& path) try {
  constexpr int kDeepest = 3;  // As in CDnet's dataset/category/scene.
  std::vector<Scene> scenes;
  collect_scenes(path, kDeepest, scenes);
  if (scenes.empty()) throw InputError("the folder ", path.string(), " holds no videos and no frames");
  return scenes;
} catch (const fs::filesystem_error& error) {
  throw InputError("cannot read ", without_password(error.path1()), ": ", error.code().message());
}

}  // namespace offramp
