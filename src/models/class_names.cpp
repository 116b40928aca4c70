#include "models/class_names.h"

#include <algorithm>

#include "base/files.h"
#include "base/text.h"

namespace offramp {
namespace {

/// A spreadsheet quotes a cell that holds a comma or a quote.
std::string unquoted(std::string_view cell) {
  if (cell.size() < 2 || !cell.starts_with('"') || !cell.ends_with('"')) return std::string(cell);
  std::string name(cell.substr(1, cell.size() - 2));
  for (size_t at = 0; (at = name.find("\"\"", at)) != std::string::npos;) name.erase(++at, 1);
  return name;
}

}  // namespace

std::string class_key(std::string_view name) {
  std::string key = lower_case(trim(name));
  std::ranges::replace(key, '_', ' ');
  return key;
}

std::vector<std::string> read_labels(const Json& settings) {
  std::vector<std::string> labels = settings.value("label_names", std::vector<std::string>{});
  if (const auto names = settings.find("id2label"); names != settings.end() && labels.empty()) {
    for (size_t id = 0; id < names->size(); ++id) labels.push_back(names->at(std::to_string(id)));
  }
  return labels;
}

std::vector<std::string> read_class_names(const fs::path& path) {
  std::vector<std::string> names;
  if (extension_of(path) != ".json") {
    for_each_line(path,
                  [&](int64_t /*number*/, std::string_view line) { names.push_back(unquoted(trim(line))); });
    while (!names.empty() && names.back().empty()) names.pop_back();
    if (const auto blank = std::find(names.begin(), names.end(), ""); blank != names.end()) {
      throw InputError(path.string(), ", line ", blank - names.begin() + 1, ": a class has no name");
    }
  } else {
    const Json stored = read_json(path);
    names = reading_fields_of(path, [&] {
      return stored.is_array()
                 ? stored.get<std::vector<std::string>>()
                 : read_labels(stored.contains("id2label") ? stored : Json{{"id2label", stored}});
    });
    // ImageNet's entries list synonyms, as in "tabby, tabby cat".
    for (std::string& name : names)
      name = stored.contains("id2label") ? name.substr(0, name.find(", ")) : name;
  }
  if (names.empty()) throw InputError(path.string(), " names no class");
  return names;
}

std::vector<std::string> complete_labels(std::vector<std::string> names, int64_t count,
                                         const std::string& origin) {
  if (!names.empty() && std::ssize(names) != count)
    throw ModelError(origin, " names ", names.size(), " classes, but the weights have ", count);
  while (std::ssize(names) < count) names.push_back(std::to_string(names.size()));
  return names;
}

std::vector<std::string> coco_labels(int64_t count) {
  constexpr std::string_view kNames =
      "person,bicycle,car,motorcycle,airplane,bus,train,truck,boat,traffic light,fire hydrant,"
      "stop sign,parking meter,bench,bird,cat,dog,horse,sheep,cow,elephant,bear,zebra,giraffe,"
      "backpack,umbrella,handbag,tie,suitcase,frisbee,skis,snowboard,sports ball,kite,"
      "baseball bat,baseball glove,skateboard,surfboard,tennis racket,bottle,wine glass,cup,fork,"
      "knife,spoon,bowl,banana,apple,sandwich,orange,broccoli,carrot,hot dog,pizza,donut,cake,"
      "chair,couch,potted plant,bed,dining table,toilet,tv,laptop,mouse,remote,keyboard,"
      "cell phone,microwave,oven,toaster,sink,refrigerator,book,clock,vase,scissors,teddy bear,"
      "hair drier,toothbrush";
  constexpr int kUnusedIds[] = {0, 12, 26, 29, 30, 45, 66, 68, 69, 71, 83};
  if (count != 80 && count != 91) return {};
  std::vector<std::string> labels = split(kNames, ',');
  for (const int id : kUnusedIds) {
    if (count == 91) labels.insert(labels.begin() + id, std::to_string(id));
  }
  return labels;
}

}  // namespace offramp
