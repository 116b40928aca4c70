#include "base/json.h"
#include "base/stopwatch.h"
#include "base/text.h"
#include "offramp/media.h"
#include "offramp/result_writer.h"
#include "support.h"
#include "targets.h"

namespace offramp::fuzz {
namespace {

class Parser : public testing::TestWithParam<std::string> {};

TEST_P(Parser, ReadsItsSeedsAndRefusesDamageOnlyWithOurError) {
  const Target& target = find_target(GetParam());
  const std::vector<std::string> seeds = target.seeds();
  for (const std::string& seed : seeds) EXPECT_EQ(target.refusal(seed), "");
  std::minstd_rand random(1);
  for (int run = 0; run < target.quick_runs; ++run) {
    std::string input = mutate(seeds[run % seeds.size()], random);
    if (run % 3 == 0) input = mutate(input, random);
    ASSERT_NO_THROW(target.refusal(input)) << testing::PrintToString(input);
  }
}

std::vector<std::string> target_names() {
  std::vector<std::string> names;
  for (const Target& target : all_targets()) names.push_back(target.name);
  return names;
}

INSTANTIATE_TEST_SUITE_P(Fuzz, Parser, testing::ValuesIn(target_names()),
                         [](const auto& test) { return test.param; });

/// A target's seed, with one piece replaced.
std::string seed_with(const char* target, const std::string& piece, const std::string& replacement,
                      int seed = 0) {
  std::string input = find_target(target).seeds().at(seed);
  return input.replace(input.find(piece), piece.size(), replacement);
}

void expect_refusal(const char* target, const std::string& input, const std::string& words) {
  EXPECT_THAT(find_target(target).refusal(input), testing::HasSubstr(words)) << target;
}

std::string repeated(const std::string& piece, int count) {
  std::string text;
  while (count-- > 0) text += piece;
  return text;
}

// Were the model too small for int8, the target would test nothing past the file.
TEST(CalibrationTarget, ReachesAnInt8Layer) {
  Json trained = Json::parse(find_target("calibration").seeds()[0]);
  for (Json& tensor : trained["tensors"]) tensor[1] = 7;
  expect_refusal("calibration", trained.dump(), "the calibration does not fit");
}

TEST(PastFaults, APasswordThatLooksLikeAPathStaysHidden) {
  EXPECT_EQ(without_password("rtsp://me:secret/key=1@camera/a"), "rtsp://***");
  EXPECT_EQ(without_password("rtsp://me:" + std::string(5000, 's') + "@camera/a"), "rtsp://***");
  EXPECT_EQ(without_password("http://camera:80/a?key=b@c"), "http://camera:80/a?key=***");
}

TEST(PastFaults, ANumberMustFitItsInteger) {
  for (const std::string version : {"4294967297", "1e308", "0.5"}) {
    expect_refusal("policy_state",
                   seed_with("policy_state", R"("format_version":1)", R"("format_version":)" + version),
                   "out of range or not a whole number");
  }
  EXPECT_EQ(Json(-3.0).get<int>(), -3);
  EXPECT_EQ(Json(UINT64_MAX).get<uint64_t>(), UINT64_MAX);
}

TEST(PastFaults, StoredCountsCannotOverflow) {
  expect_refusal("policy_state",
                 seed_with("policy_state", R"("first_round":0)", R"("first_round":-9223372036854775808)", 1),
                 "first_round is out of range");
  expect_refusal("classifier_exits", seed_with("classifier_exits", "[9,", "[1e308,"), "evidence");
}

TEST(PastFaults, ASmallFileCannotAskForMuchMemory) {
  using namespace std::string_literals;
  expect_refusal("safetensors_header",
                 R"({"a":{"dtype":"F32","shape":[5],"data_offsets":[1,21]},)"
                 R"("b":{"dtype":"F32","shape":[5],"data_offsets":[1,21]}})",
                 "overlaps");
  // Sizes of 2 x 3 and strides of 3, 1 become 2^24 x 3 and 0, 1.
  expect_refusal("state_dict",
                 seed_with("state_dict", "J\2\0\0\0M\3\0\x86\x8A\1\3"s, "J\0\0\0\1M\3\0\x86K\0"s),
                 "larger than its storage");
  // The index says that the first record is deflated, and unpacks to 1 GB.
  std::string archive = find_target("zip_checkpoint").seeds()[0];
  const size_t entry = archive.find("PK\1\2");
  expect_refusal("zip_checkpoint", archive.replace(entry + 10, 1, "\x08").replace(entry + 27, 1, "@"),
                 "unpacks");
  expect_refusal("classifier_exits", seed_with("classifier_exits", "[{", "[" + repeated("{},", 100) + "{"),
                 "too many exits");
  const std::string many = repeated("1,", 20000) + "1";
  expect_refusal("faster_rcnn_config",
                 concat(R"({"aspect_ratios":[)", many, R"(],"anchor_sizes":[[)", many, "],[],[],[],[]]}"),
                 "number of anchors");
}

TEST(PastFaults, ALongLabelIsDrawnWithinItsBuffer) {
  const ScratchFolder folder;
  const std::vector<uint8_t> pixels(64 * 64);
  const FrameView frame = FrameView::packed(pixels.data(), {64, 64}, PixelFormat::grey);
  const auto writer = ResultWriter::open(folder / "drawn.mp4", 1);
  writer->write("", frame,
                {.detections = {{{4, 4, 30, 30}, 1, 0, repeated("label ", 20)}}, .size = frame.size});
  writer->finish();
  EXPECT_EQ(read_frame(folder / "drawn.mp4", 0).view.size, frame.size);
}

// Taking them off one at a time took minutes.
TEST(PastFaults, AnyNumberOfWrappersComesOffAtOnce) {
  const Stopwatch clock;
  const std::string header =
      concat("{\"", repeated("model.", 1'000'000), R"(a":{"dtype":"U8","shape":[1],"data_offsets":[0,1]}})");
  EXPECT_EQ(find_target("safetensors_header").refusal(header), "");
  EXPECT_LT(clock.seconds(), 30);
}

}  // namespace
}  // namespace offramp::fuzz
