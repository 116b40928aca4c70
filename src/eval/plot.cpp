#include <algorithm>
#include <cmath>

#include "base/text.h"
#include "media/text_output.h"
#include "offramp/compare.h"
#include "offramp/error.h"

namespace offramp {
namespace {

constexpr int kLeft = 64, kRight = 560, kTop = 20, kBottom = 360;
/// Okabe and Ito's, which the colour-blind can tell apart.
constexpr const char* kColours[] = {"#d55e00", "#cc79a7", "#56b4e9", "#0072b2", "#e69f00", "#009e73"};

std::string number(double value) { return number_text(rounded(value, 2)); }
std::string place(double x, double y) { return number(x) + "," + number(y); }

/// Offramp's own words and numbers only: nothing is escaped.
std::string label(double x, double y, const std::string& words, const std::string& style) {
  return concat("<text x='", number(x), "' y='", number(y), "' ", style, ">", words, "</text>\n");
}

std::string line(const std::string& points, const std::string& style) {
  return concat("<polyline points='", points, "' fill='none' ", style, "/>\n");
}

}  // namespace

std::string Comparison::svg() const {
  constexpr double kLowest = 0.8;
  double doublings = 1;
  for (const Trial& trial : trials) doublings = std::max(doublings, std::ceil(std::log2(trial.speed_up)));
  const auto across = [&](double speed_up) {
    return std::lerp(kLeft, kRight, (std::log2(speed_up) + 0.5) / (doublings + 0.5));
  };
  const auto down = [](double agreement) {
    return std::lerp(kBottom, kTop, (agreement - kLowest) / (1 - kLowest));
  };

  std::string text = concat(
      "<svg xmlns='http://www.w3.org/2000/svg' width='700' height='410' font-family='sans-serif' "
      "font-size='13'>\n"
      "<rect width='700' height='410' fill='white'/>\n<clipPath id='axes'><rect width='700' height='",
      kBottom, "'/></clipPath>\n");
  for (int doubling = 0; doubling <= doublings; ++doubling) {
    const double x = across(std::exp2(doubling));
    text += line(place(x, kTop) + " " + place(x, kBottom), "stroke='#ddd'");
    text += label(x, kBottom + 18, number(std::exp2(doubling)) + "x", "text-anchor='middle'");
  }
  for (int step = 0; step <= 5; ++step) {
    const double agreement = std::lerp(kLowest, 1, step / 5.0);
    text += line(place(kLeft, down(agreement)) + " " + place(kRight, down(agreement)), "stroke='#ddd'");
    text += label(kLeft - 6, down(agreement) + 4, number(agreement), "text-anchor='end'");
  }
  text += label((kLeft + kRight) / 2.0, kBottom + 40,
                timed ? "wall-time speed-up over detecting every frame" : "frames per detector run",
                "text-anchor='middle'");
  text += label(-(kTop + kBottom) / 2.0, 18, "agreement", "text-anchor='middle' transform='rotate(-90)'");

  size_t series = 0;
  for (auto trial = trials.begin(); trial != trials.end(); ++series) {
    const std::string colour = kColours[series % std::size(kColours)];
    const std::string method = trial->method;
    text +=
        label(kRight + 16, kTop + 12 + 20.0 * static_cast<double>(series), method, "fill='" + colour + "'") +
        "<g clip-path='url(#axes)'>\n";
    std::string points;
    for (; trial != trials.end() && trial->method == method; ++trial) {
      const double x = across(trial->speed_up), y = down(trial->agreement);
      points += place(x, y) + " ";
      text += concat("<circle r='3.5' cx='", number(x), "' cy='", number(y), "' fill='", colour, "'/>\n");
    }
    text += line(points, "stroke-width='2' stroke='" + colour + "'") + "</g>\n";
  }
  return text + "</svg>\n";
}

}  // namespace offramp
