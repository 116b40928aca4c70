// Offramp's own threads at work, for ThreadSanitizer to watch.

#include <future>
#include <thread>

#include "http/client.h"
#include "http/server.h"
#include "offramp/agreement_policy.h"
#include "offramp/gate.h"
#include "offramp/learners.h"
#include "offramp/remote.h"
#include "offramp/results.h"
#include "support.h"
#include "tiny_models.h"

namespace offramp {
namespace {

constexpr int kFrames = 16;
constexpr Size kFrameSize{64, 48};
constexpr Box kBox{8, 8, 28, 40};

void ignore(const std::string& /*message*/) {}

Picture noise(int64_t seed) {
  const auto pixels = std::make_shared<std::vector<uint8_t>>(3 * kFrameSize.width * kFrameSize.height);
  for (size_t at = 0; at < pixels->size(); ++at) (*pixels)[at] = at * at / (seed + 7) % (50 + 13 * seed);
  return {FrameView::packed(pixels->data(), kFrameSize), pixels};
}

template <class Work>
void on_threads(int count, const Work& work) {
  std::vector<std::future<void>> threads(count);
  for (int index = 0; index < count; ++index) threads[index] = std::async(std::launch::async, work, index);
  for (std::future<void>& thread : threads) thread.get();
}

std::vector<Classification> classify_noise(Classifier& classifier) {
  std::vector<Classification> results;
  classifier.run(kFrames, noise,
                 [&](int64_t /*index*/, const Classification& result) { results.push_back(result); });
  return results;
}

/// Only the turns keep the cameras' threads from using `runs` at once.
std::function<DetectionStream()> counting_gates(int64_t& runs) {
  return [&runs]() -> DetectionStream {
    return Gate([&runs](const FrameView& /*frame*/) {
      ++runs;
      return std::vector<Detection>{{kBox}};
    });
  };
}

class Threads : public testing::Test {
 protected:
  fs::path write_video() const {
    const auto writer = ResultWriter::open(folder / "clip.mp4", 2);
    for (int number = 0; number < kFrames; ++number) {
      writer->write("", noise(number).view,
                    {.frame = number, .time = number / kDefaultFps, .detections = {}, .size = kFrameSize});
    }
    writer->finish();
    return folder / "clip.mp4";
  }

  EarlyExitModel model(tiny::Kind kind = tiny::Kind::classifier) const {
    return tiny::make_model(folder.path(), kind);
  }

  ScratchFolder folder;
};

TEST_F(Threads, ReadAheadKeepsFramesAndWarningsInOrder) {
  for (int number = 0; number < kFrames; ++number)
    folder.write(concat(number, ".jpg"), number % 4 == 2 ? "\xFF\xD8\xFF" : tiny::jpeg());
  int64_t next = 0;
  const auto source =
      open_video(folder.path(), {.threads = 2, .warn = [&](const std::string& message) {
                                   EXPECT_THAT(message, testing::StartsWith(concat("frame ", next++)));
                                 }});
  while (const std::optional<Frame> frame = source->next()) EXPECT_EQ(frame->number, next++);
  EXPECT_EQ(next, kFrames);
}

TEST_F(Threads, ReadAheadStopsAtAnyFrameAndItsFramesLiveOn) {
  const fs::path video = write_video();
  for (int last = 0; last < kFrames; last += 5) {
    std::optional<Frame> frame;
    for (const auto source = open_video(video, {.threads = 2}); !frame || frame->number < last;)
      frame = source->next().value();
    EXPECT_EQ(*to_rgb(frame->view).view.planes[0].data,
              *to_rgb(read_frame(video, last).view).view.planes[0].data);
  }
}

TEST_F(Threads, DetectorsDecodeRunAndDrawAtOnce) {
  const fs::path video = write_video();
  for (const tiny::Kind kind : {tiny::Kind::detr, tiny::Kind::faster_rcnn}) {
    const EarlyExitModel shared = model(kind);
    on_threads(2, [&](int index) {
      const fs::path drawn = folder / concat(index, ".mp4");
      VideoDetector detector(shared, {.size = tiny::kSize,
                                      .gate = index == 0 ? GateMode::teem : GateMode::automatic,
                                      .min_score = 0.1F,
                                      .threads = 2});
      detect_files(detector, {.sources = {video}, .outputs = {drawn}, .max_frames = 4});
      EXPECT_EQ(read_frame(drawn, 3).view.size, kFrameSize);
    });
  }
}

TEST_F(Threads, FilesGetTheSameAnswersOnOneThreadAndTwo) {
  const EarlyExitModel shared = model();
  for (int number = 0; number < kFrames; ++number)
    write_png(folder / concat(number, ".png"), noise(number).view);
  folder.write("grey.jpg", tiny::jpeg());
  folder.write("damaged.png", "x");
  std::array<std::vector<std::string>, 2> lines;
  on_threads(2, [&](int index) {
    Classifier classifier(shared, {.threads = index + 1});
    classify_files(
        classifier, {folder.path()},
        [&](const fs::path& file, const Classification& result) {
          lines[index].push_back(to_json(file, result));
        },
        ignore);
  });
  EXPECT_EQ(lines[0].size(), kFrames + 1);
  EXPECT_EQ(lines[0], lines[1]);
}

TEST_F(Threads, StreamsShareAPolicyWhileItIsSaved) {
  const EarlyExitModel shared = model();
  for (const auto& policy : {make_learner("gain", 0.1), std::shared_ptr<ExitPolicy>(new AgreementPolicy)}) {
    on_threads(3, [&](int /*index*/) {
      Classifier classifier(shared, {.policy = policy, .threads = 1});
      classify_noise(classifier);
      policy->save(folder / "state.json");
    });
    EXPECT_EQ(policy->rounds(), 3 * kFrames);
  }
}

TEST_F(Threads, CamerasTakeTurnsAtTheDetector) {
  int64_t runs = 0, results = 0, counted = 0;
  Cameras cameras(std::vector<std::string>(3, write_video()), counting_gates(runs), {.threads = 2});
  const std::jthread scraper([&](const std::stop_token& stop) {
    for (; !stop.stop_requested(); std::this_thread::sleep_for(std::chrono::milliseconds(1)))
      EXPECT_THAT(cameras.metrics(), testing::HasSubstr("offramp_connected"));
  });
  while (cameras.next()) ++results;
  for (const CameraStats& camera : cameras.stats()) counted += camera.detection.detector_runs();
  EXPECT_EQ(results, 3 * kFrames);
  EXPECT_EQ(runs, counted);
}

TEST_F(Threads, ADetectorsFailureReachesTheCallerAndStopsTheCameras) {
  Cameras cameras(std::vector<std::string>(3, write_video()), []() -> DetectionStream {
    return Gate([](const FrameView& /*frame*/) -> std::vector<Detection> { throw InputError("no boxes"); });
  });
  EXPECT_THAT([&] { cameras.next(); }, fails_with<InputError>("no boxes"));
}

#if OFFRAMP_WITH_DOWNLOADS

TEST_F(Threads, LiveCamerasReconnectAndStopInMidStream) {
  std::string stream;
  for (int number = 0; number < kFrames; ++number)
    stream += concat("--frame\r\nContent-Type: image/jpeg\r\n\r\n", tiny::jpeg(), "\r\n");
  const HttpServer camera({"127.0.0.1"}, [&](const HttpRequest& /*request*/, const HttpReply& reply) {
    reply({200, stream, "multipart/x-mixed-replace;boundary=frame"});
  });
  int64_t runs = 0;
  Cameras cameras({camera.url() + "/a", camera.url() + "/b"}, counting_gates(runs),
                  {.threads = 2, .warn = ignore});
  for (double gap = 0; gap == 0;) gap = cameras.next().value().result.live.value().gap;
  EXPECT_GT(cameras.stats()[0].reconnections + cameras.stats()[1].reconnections, 0);
}

TEST_F(Threads, AServerAnswersSeveralDevicesAtOnce) {
  const EarlyExitModel shared = model();
  Classifier alone(shared, {.exits = false, .threads = 1});
  const std::vector<Classification> expected = classify_noise(alone);
  const Server server(shared, {.port = 0, .threads = 2});
  HttpClient scraper({}, [] {});
  on_threads(3, [&](int index) {
    Classifier device(shared, {.policy = std::make_shared<FixedThreshold>(1),
                               .threads = 1 + index % 2,
                               .server = connect(server.url(), {.deadline = 60})});
    const auto status = std::make_shared<std::promise<int>>();
    scraper.start({.url = server.url() + "/metrics", .seconds = 60},
                  [status](const HttpOutcome& outcome) { status->set_value(outcome.status); });
    const std::vector<Classification> results = classify_noise(device);
    EXPECT_EQ(device.stats().served, kFrames);
    for (int at = 0; at < kFrames; ++at) EXPECT_NEAR(results[at].confidence, expected[at].confidence, 0.01);
    EXPECT_EQ(status->get_future().get(), 200);
  });
}

TEST_F(Threads, ADeviceFinishesAloneWhenItsServerGoes) {
  const EarlyExitModel shared = model();
  std::optional<Server> server(std::in_place, shared, ServeOptions{.port = 0, .queue = 2, .threads = 1});
  Classifier device(
      shared,
      {.exits = false, .threads = 2, .server = connect(server->url(), {.deadline = 5, .warn = ignore})});
  constexpr int kPictures = 1100;  // More than may be under way when the first is passed on.
  Picture picture = noise(0);
  int64_t next = 0;
  const auto receive = [&](int64_t index, const Classification& result) {
    server.reset();
    EXPECT_EQ(index, next++);
    if (!result.fallback.empty() && index > kFrames) throw Cancelled();  // With requests still under way.
  };
  EXPECT_THROW(device.run(kPictures, [&](int64_t /*index*/) { return picture; }, receive), Cancelled);
}

#endif

}  // namespace
}  // namespace offramp
