#include "strider/model/quantize/output_errors.h"

#include <algorithm>
#include <limits>
#include <map>
#include <tuple>
#include <utility>

#include "strider/model/cpu/elements.h"

namespace strider::model {
namespace {

constexpr double kInfinity = std::numeric_limits<double>::infinity();
constexpr int64_t kLeastValues = 16;
constexpr float kLeastLikely = 0.1F;
constexpr float kLeastErased = 1e-6F;

// A file does not say where the channels are. They come second or last, or
// first without a batch axis, and are fewer than a detector's anchors.
std::vector<int> ChannelAxes(const Shape& shape) {
  const int last = shape.rank() - 1;
  if (last < 1) return {};
  if (last == 1 && shape[0] > 1 && shape[0] < shape[1]) return {0, 1};
  if (last == 1 || shape[last] == 1) return {1};
  if (last == 2) return {shape[last] < shape[1] ? last : 1};
  return {1, last};
}

template <typename T>
void AddLabels(const Tensor& exact, const Tensor& rounded, Sqnr& sqnr) {
  const T* x = ElementsOf<T>(exact.view());
  const T* y = ElementsOf<T>(rounded.view());
  for (int64_t i = 0, count = exact.shape().num_elements(); i < count; ++i) {
    sqnr.signal += x[i] != 0 || y[i] != 0 ? 1 : 0;
    sqnr.noise += x[i] != y[i] ? 1 : 0;
  }
}

double Ratio(double decibels) { return std::pow(10, -decibels / 10); }

}  // namespace

double Sqnr::decibels() const {
  if (noise == 0) return kInfinity;
  return std::isnan(noise) ? -kInfinity : 10 * std::log10(signal / noise);
}

std::vector<int64_t> BestClasses(const Tensor& scores) {
  const Shape& shape = scores.shape();
  std::vector<int64_t> classes;
  if (scores.dtype() != DType::kFloat32 || shape.rank() < 2 || shape[1] < 2 ||
      shape.num_elements() != shape[0] * shape[1]) {
    return classes;
  }
  for (int64_t row = 0; row < shape[0]; ++row) {
    const float* first = scores.data<float>() + row * shape[1];
    classes.push_back(std::max_element(first, first + shape[1]) - first);
  }
  return classes;
}

template <typename T>
void OutputErrors::AddNumbers(const Tensor& exact, const Tensor& rounded,
                              Output& output) {
  const Shape& shape = exact.shape();
  const T* x = exact.data<T>();
  const T* y = rounded.data<T>();
  for (int64_t i = 0, count = shape.num_elements(); i < count; ++i)
    output.whole.Add(x[i], y[i]);
  for (auto& [axis, channels] : output.axes) {
    if (axis >= shape.rank() || shape[axis] != std::ssize(channels))
      channels.clear();
    if (channels.empty()) continue;
    ForEachElement(
        exact, axis, [&, tallies = channels.data()](int64_t c, int64_t i) {
          Tally& tally = tallies[c];
          tally.sqnr.Add(x[i], y[i]);
          ++tally.count;
          tally.least = std::min<float>(tally.least, x[i]);
          tally.most = std::max<float>(tally.most, x[i]);
          tally.most_rounded =
              std::max(tally.most_rounded, std::abs(static_cast<float>(y[i])));
        });
  }
}

void OutputErrors::Add(absl::Span<const Tensor> exact,
                       absl::Span<const Tensor> rounded) {
  for (size_t o = 0; o < exact.size(); ++o) {
    const Shape& shape = exact[o].shape();
    if (o == outputs_.size()) {
      Output& added = outputs_.emplace_back();
      for (const int axis : ChannelAxes(shape))
        added.axes.push_back({axis, std::vector<Tally>(shape[axis])});
    }
    if (rounded[o].shape() != shape) continue;
    const DType dtype = exact[o].dtype();
    WithType(dtype, [&]<typename T>(T /*zero*/) {
      if (dtype == DType::kFloat32 || dtype == DType::kUInt8 ||
          dtype == DType::kInt8) {
        AddNumbers<T>(exact[o], rounded[o], outputs_[o]);
      } else {
        AddLabels<T>(exact[o], rounded[o], outputs_[o].whole);
      }
    });
  }
  if (exact.empty()) return;
  const std::vector<int64_t> before = BestClasses(exact[0]);
  const std::vector<int64_t> after = BestClasses(rounded[0]);
  for (size_t row = 0; row < std::min(before.size(), after.size());
       ++row, ++rows_)
    agreeing_ += before[row] == after[row] ? 1 : 0;
}

double OutputErrors::sqnr_db() const {
  double worst = kInfinity;
  for (const Output& output : outputs_)
    worst = std::min(worst, output.whole.decibels());
  return worst;
}

std::optional<double> OutputErrors::top1_agreement() const {
  if (rows_ == 0) return std::nullopt;
  return static_cast<double>(agreeing_) / static_cast<double>(rows_);
}

std::vector<OutputErrors::Channel> OutputErrors::Channels() const {
  std::vector<Channel> judged;
  for (size_t o = 0; o < outputs_.size(); ++o) {
    for (const auto& [axis, channels] : outputs_[o].axes) {
      for (int64_t c = 0; c < std::ssize(channels); ++c) {
        const Tally& tally = channels[c];
        const bool unlikely =
            tally.least >= 0 &&
            std::max(tally.most, tally.most_rounded) < kLeastLikely;
        const bool erased =
            tally.most > kLeastErased && tally.most_rounded == 0;
        if (erased || (tally.count >= kLeastValues && !unlikely))
          judged.push_back({o, axis, c, tally.sqnr.decibels()});
      }
    }
  }
  std::ranges::sort(judged, {}, [](const Channel& c) {
    return std::tie(c.sqnr_db, c.output, c.axis, c.index);
  });
  return judged;
}

bool OutputErrors::needs_more_samples() const {
  for (const Output& output : outputs_) {
    for (const auto& [axis, channels] : output.axes) {
      if (channels.size() > 1 && channels[0].count > 0 &&
          channels[0].count < kLeastValues)
        return true;
    }
  }
  return false;
}

double OutputErrors::damage() const {
  // Noise beyond the signal does no more harm, and would drown the others'.
  const auto harm = [](double decibels) {
    return Ratio(std::max(0.0, decibels));
  };
  // By output and axis: the sum over the channels, and their number.
  std::vector<std::map<int, std::pair<double, int>>> sums(outputs_.size());
  for (const Channel& channel : Channels()) {
    auto& [sum, count] = sums[channel.output][channel.axis];
    sum += harm(channel.sqnr_db);
    ++count;
  }
  double total = 0;
  for (size_t o = 0; o < outputs_.size(); ++o) {
    const double whole = harm(outputs_[o].whole.decibels());
    double worst = sums[o].empty() ? whole : 0;
    for (const auto& [axis, sum] : sums[o])
      worst = std::max(worst, sum.first / sum.second);
    total += (whole + worst) / 2;
  }
  return total;
}

}  // namespace strider::model
