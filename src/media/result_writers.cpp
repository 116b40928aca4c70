#include "base/json.h"
#include "base/text.h"
#include "media/annotated_video.h"
#include "media/text_output.h"
#include "offramp/result_writer.h"

namespace offramp {
namespace {

constexpr int kPixelDecimals = 2;
constexpr int kScoreDecimals = 4;
constexpr int kTimeDecimals = 6;

std::string pixels(float value) { return number_text(rounded(value, kPixelDecimals)); }

std::string json_lines(const std::string& source, const FrameResult& result) {
  return to_json(source, result) + "\n";
}

/// A frame without detections still gets a row.
std::string csv_rows(const std::string& source, const FrameResult& result) {
  const std::string frame = join({csv_text(source), std::to_string(result.frame),
                                  number_text(rounded(result.time, kTimeDecimals)), result.exit},
                                 ",");
  std::string rows = result.detections.empty() ? frame + ",,,,,,,,\n" : "";
  for (const Detection& found : result.detections) {
    rows +=
        join({frame, pixels(found.box.x1), pixels(found.box.y1), pixels(found.box.x2), pixels(found.box.y2),
              number_text(rounded(found.score, kScoreDecimals)), std::to_string(found.class_id),
              csv_text(found.label), found.track_id < 0 ? "" : std::to_string(found.track_id)},
             ",") +
        "\n";
  }
  return rows;
}

/// MOTChallenge counts frames and pixels from 1.
std::string mot_rows(const std::string& /*source*/, const FrameResult& result) {
  std::string rows;
  for (const Detection& found : result.detections) {
    rows += join({std::to_string(result.frame + 1), std::to_string(found.track_id), pixels(found.box.x1 + 1),
                  pixels(found.box.y1 + 1), pixels(found.box.width()), pixels(found.box.height()),
                  number_text(rounded(found.score, kScoreDecimals)), "-1,-1,-1\n"},
                 ",");
  }
  return rows;
}

struct TextFormat {
  std::string_view header;
  std::string (*lines)(const std::string& source, const FrameResult& result);
  bool names_sources;
};

class TextWriter : public ResultWriter {
 public:
  TextWriter(const fs::path& path, const TextFormat& format) : output_(path), format_(format) {
    output_.write(format.header);
  }

  void write(const std::string& source, const FrameView& /*frame*/, const FrameResult& result) override {
    output_.write(format_.lines(source, result));
  }
  void finish() override { output_.finish(); }
  fs::path set_aside() override { return output_.set_aside(); }
  bool names_sources() const override { return format_.names_sources; }
  bool needs_pictures() const override { return false; }

 private:
  TextOutput output_;
  TextFormat format_;
};

}  // namespace

std::string to_json(const std::string& source, const FrameResult& result) {
  OrderedJson detections = OrderedJson::array();
  for (const Detection& found : result.detections) {
    OrderedJson box;
    for (const float edge : {found.box.x1, found.box.y1, found.box.x2, found.box.y2}) {
      box.push_back(rounded(edge, kPixelDecimals));
    }
    detections.push_back({{"box", box},
                          {"score", rounded(found.score, kScoreDecimals)},
                          {"class_id", found.class_id},
                          {"label", found.label},
                          {"track_id", found.track_id < 0 ? OrderedJson() : OrderedJson(found.track_id)}});
  }
  OrderedJson record = {{"source", source},
                        {"frame", result.frame},
                        {"time", rounded(result.time, kTimeDecimals)},
                        {"exit", result.exit}};
  if (result.share) record["share"] = rounded(*result.share, kScoreDecimals);
  if (!result.file.empty()) record["file"] = result.file;
  if (result.live) record["lag"] = rounded(result.live->lag, 3);
  if (result.live && result.live->dropped > 0) record["dropped"] = result.live->dropped;
  if (result.live && result.live->gap > 0) record["gap"] = rounded(result.live->gap, 3);
  record["detections"] = std::move(detections);
  if (!result.entered.empty()) record["entered"] = result.entered;
  if (!result.left.empty()) record["left"] = result.left;
  return dump_json(record);
}

std::unique_ptr<ResultWriter> ResultWriter::open(const fs::path& path, int threads) {
  const std::string extension = extension_of(path);
  if (path == "-" || extension == ".jsonl")
    return std::make_unique<TextWriter>(path, TextFormat{"", json_lines, true});
  if (extension == ".txt") return std::make_unique<TextWriter>(path, TextFormat{"", mot_rows, false});
  if (extension == ".csv") {
    constexpr std::string_view kHeader = "source,frame,time,exit,x1,y1,x2,y2,score,class_id,label,track_id\n";
    return std::make_unique<TextWriter>(path, TextFormat{kHeader, csv_rows, true});
  }
  if (extension == ".mp4") return open_annotated_video(path, threads);
  throw InputError("cannot tell the format of ", path.string(),
                   "; end its name in .jsonl, .csv, .txt (MOT) or .mp4");
}

}  // namespace offramp
