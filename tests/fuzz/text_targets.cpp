// Tables, names, addresses, a policy's state and the tags of pictures.

#include <cmath>

#include "base/number_table.h"
#include "base/text.h"
#include "http/metrics.h"
#include "media/live_input.h"
#include "media/pictures.h"
#include "offramp/agreement_policy.h"
#include "offramp/learners.h"
#include "offramp/media.h"
#include "offramp/scene.h"
#include "offramp/trace.h"
#include "targets.h"
#include "tiny_models.h"

namespace offramp::fuzz {
namespace {

using namespace std::string_literals;

auto given(const Seeds& seeds) {
  return [seeds] { return seeds; };
}

void read_table(const std::string& input) {
  NumberTable::read(folder().write("table.csv", input), [](const NumberTable& row) {
    require(row.is_zero(0) || std::isfinite(row.at(1)), "a cell that is given out is finite");
  });
}

void read_trace(const std::string& input) {
  const Trace trace = Trace::read(folder().write("trace.csv", input));
  FixedThreshold policy(0.5);
  const double exit_rate = replay(policy, trace, {.rounds = 8, .in_order = true}).exit_rate;
  require(exit_rate >= 0 && exit_rate <= 1, "the exit rate is a share");
}

void read_boxes(const std::string& input) {
  const GroundTruth truth = read_mot(folder().write("gt.txt", input));
  require(truth.first >= 0 && truth.first <= truth.last, "the frames are in order");
  for (const Detection& found : truth.at(truth.first))
    require(found.box.area() > 0 && std::isfinite(found.box.area()), "a box has an area");
}

void read_cdnet_range(const std::string& input) {
  const fs::path scene = folder() / "scene";
  for (const char* part : {"input", "groundtruth"}) {
    if (fs::create_directories(scene / part)) folder().write(concat("scene/", part, "/1.jpg"), tiny::jpeg());
  }
  folder().write("scene/temporalROI.txt", input);
  require(read_cdnet(scene, ignore_progress).last == 0, "the range ends with the masks");
}

void play_stored_policy(const std::string& input) {
  const auto is = [&](const char* name) { return input.find(concat('"', name, '"')) != std::string::npos; };
  const std::shared_ptr<ExitPolicy> policy = is("gain")   ? make_learner("gain", 0.1)
                                             : is("ucb1") ? make_learner("ucb1", 0.1)
                                                          : std::make_shared<AgreementPolicy>();
  policy->load(folder().write("state.json", input));
  for (int round = 0; round < 40; ++round) {
    const Plan plan = policy->choose();
    std::vector<double> confidences{(round % 11) / 10.0};
    for (int exit = 0; exit < policy->exit_count() && !plan.leaves(exit, confidences[exit]); ++exit)
      confidences.push_back(0.9);
    const std::array<bool, kMaxExits> agrees{round % 3 == 0};
    policy->update(plan, {confidences, std::span(agrees).first(policy->exit_count())});
  }
}

Seeds stored_policies() {
  Seeds seeds;
  for (const char* name : {"agreement-1.json", "gain-1.json", "ucb1-1.json"})
    seeds.push_back(read_file(fs::path(OFFRAMP_STORED_SAMPLES) / name));
  return seeds;
}

/// The input is an address, and then the end of a password.
void redact(const std::string& input) {
  without_password(input);
  if (input.find("://") != std::string::npos)
    require(with_escaped_password(input).size() >= input.size(), "escaping drops nothing");
  if (input.find("Zq7") != std::string::npos) return;
  const std::string address = "rtsp://user:Zq7" + input + "@camera/stream";
  require(without_password(address).find("Zq7") == std::string::npos, "the password is hidden");
}

/// `std::sort` may leave its range unless the order is strict.
void order_names(const std::string& input) {
  const size_t third = input.size() / 3;
  const std::string a = input.substr(0, third), b = input.substr(third, third), c = input.substr(2 * third);
  require(a == b ? !natural_less(a, b) : natural_less(a, b) != natural_less(b, a),
          "one of two names is first");
  require(!(natural_less(a, b) && natural_less(b, c)) || natural_less(a, c), "the order is transitive");
}

/// Its one tag turns the picture.
std::string exif_block() { return "II*\0\x08\0\0\0\1\0\x12\1\3\0\1\0\0\0\6\0\0\0\0\0\0\0"s; }

/// FFmpeg reads the picture, and Offramp looks for a tag in what follows it.
void read_tagged_picture(const std::string& input) {
  const Size size = read_picture(folder().write("tagged.pgm", "P5 2 1 255\n\1\2" + input)).view.size;
  require(size.width * size.height == 2, "turning keeps the pixels");
}

}  // namespace

std::vector<Target> text_targets() {
  return {
      {"number_table",
       given({"Title\n\"a\";\"b\"\n1;0,5\r\n# note\n+2;-3e0;#N/A\n", "\uFEFF 1  TRUE\n2 .5",
              "0\t1\n2\t\"3,5\""}),
       read_table},
      {"trace",
       given({"confidence_1,correct_1,agrees_1,confidence_2,correct_2\n0.25,0,0,0.9,1\n0.75,1,1,0.8,1\n",
              "Confidence 1;confidence 2;confidence 3\n0,5;1;0\n"}),
       read_trace},
      {"mot_boxes", given({"1,1,10,20,30,40,1,-1,-1,-1\n1,2,5.5,6,7,8,0\n3,-1,1,1,2,2\n"}), read_boxes},
      {"cdnet_range", given({"1 1\n"}), read_cdnet_range, 100},
      {"policy_state", stored_policies, play_stored_policy},
      {"camera_address",
       given({"rtsp://me:p/a#s?s@camera:554/a?token=1&b=2", "http://[::1]:80/user=a_password=b;c", "x"}),
       redact},
      {"metrics_address", given({"9100", "[::1]:9100"}),
       [](const std::string& input) { require(metrics_address(input, "").port > 0, "there is a port"); }},
      {"natural_order", given({"a02.jpgA10.jpga2b.JPG"}), order_names},
      {"jpeg", given({tiny::jpeg(), tiny::jpeg("\xFF\xE1\0\x22"s + "Exif\0\0"s + exif_block())}),
       [](const std::string& input) { upright_jpeg(input, 4, 1 << 16).view.check(); }},
      {"picture_tags", given({"eXIf" + exif_block(), "EXIF\x1A\0\0\0"s + exif_block()}), read_tagged_picture,
       50},
  };
}

}  // namespace offramp::fuzz
