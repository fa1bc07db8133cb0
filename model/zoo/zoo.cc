#include "strider/model/zoo/zoo.h"

#include <algorithm>
#include <map>
#include <utility>

#include "absl/strings/ascii.h"
#include "absl/strings/numbers.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_split.h"
#include "strider/core/errors.h"
#include "strider/core/status_macros.h"
#include "strider/model/zoo/families.h"

namespace strider::model {
namespace {

// By their lower-case letter.
using Settings = std::map<char, int64_t>;

// Keeps rectnet under 66,000 layers.
constexpr int64_t kMaxWidthOrLength = 256;
constexpr int64_t kMaxChannels = 65536;

constexpr char kClassic[] = "torchvision";
constexpr char kAll[] = "torchvision_all";

constexpr struct {
  std::vector<zoo::Network> (*family)();
  const char* group;
} kClassifiers[] = {
    {zoo::ResNets, kClassic},   {zoo::ClassicNets, kClassic},
    {zoo::DenseNets, kClassic}, {zoo::MobileNetsV2, kClassic},
    {zoo::MobileNetsV3, kAll},  {zoo::MnasNets, kAll},
    {zoo::ShuffleNets, kAll},   {zoo::EfficientNets, kAll},
    {zoo::RegNets, kAll},       {zoo::InceptionNets, kAll},
    {zoo::ConvNeXts, kAll},     {zoo::VisionTransformers, kAll},
};

struct Entry {
  BuiltIn about;
  std::string_view settings;  // The letters that it takes.
  std::function<zoo::Value(ModelBuilder&, zoo::Value, const Settings&)> layers;
};

int64_t SettingOr(const Settings& settings, char letter, int64_t fallback) {
  const auto found = settings.find(letter);
  return found == settings.end() ? fallback : found->second;
}

std::vector<Entry> Entries() {
  std::vector<Entry> entries;
  const auto add = [&](const zoo::Network& network, const char* group,
                       const Shape& input, std::string_view settings) {
    entries.push_back({{network.name, group, input},
                       settings,
                       [layers = network.layers](
                           ModelBuilder& net, zoo::Value x, const Settings&) {
                         return layers(net, x);
                       }});
  };
  for (const auto& [family, group] : kClassifiers) {
    for (const zoo::Network& network : family()) {
      add(network, group, {1, 3, network.size, network.size}, "");
    }
  }
  entries.push_back(
      {{"rectnet", "", {128, 16, 224, 224}},
       "cwl",
       [](ModelBuilder& net, zoo::Value x, const Settings& given) {
         return zoo::RectNet(net, x, SettingOr(given, 'w', 4),
                             SettingOr(given, 'l', 8));
       }});
  for (const zoo::Network& network : zoo::NasOps()) {
    add(network, "nas_ops", {8, 64, network.size, network.size}, "c");
  }
  return entries;
}

// Reads "C=32,w=2".
absl::StatusOr<Settings> ParseSettings(const Entry& entry,
                                       const std::string& text) {
  Settings settings;
  for (const absl::string_view item : absl::StrSplit(text, ',')) {
    const auto refuse = [&](const auto&... reason) {
      return Invalid("setting '", item, "' of ", entry.about.name, " ",
                     reason...);
    };
    if (entry.settings.empty()) return refuse("is unknown: it takes none");
    const char letter = item.empty() ? '\0' : absl::ascii_tolower(item[0]);
    if (item.size() < 2 || item[1] != '=' ||
        entry.settings.find(letter) == std::string_view::npos) {
      return refuse("must be ",
                    entry.settings == "c" ? "C=N" : "C=N, w=N or l=N");
    }
    const int64_t max = letter == 'c' ? kMaxChannels : kMaxWidthOrLength;
    int64_t value = 0;
    if (!absl::SimpleAtoi(item.substr(2), &value) || value < 1 || value > max) {
      return refuse("must be a whole number from 1 to ", max);
    }
    if (!settings.emplace(letter, value).second) return refuse("is repeated");
  }
  return settings;
}

}  // namespace

bool BuiltIn::IsIn(std::string_view wanted) const {
  return !wanted.empty() &&
         (wanted == group || (wanted == kAll && group == kClassic));
}

std::vector<BuiltIn> BuiltInModels() {
  std::vector<BuiltIn> models;
  for (Entry& entry : Entries()) models.push_back(std::move(entry.about));
  return models;
}

absl::StatusOr<Model> BuiltInModel(std::string_view name,
                                   const std::optional<Shape>& input) {
  const size_t colon = name.find(':');
  const std::string base(name.substr(0, colon));
  const std::vector<Entry> entries = Entries();
  const auto entry =
      std::find_if(entries.begin(), entries.end(),
                   [&](const Entry& e) { return e.about.name == base; });
  if (entry == entries.end()) {
    return absl::NotFoundError(
        absl::StrCat("there is no built-in model named '", base, "'"));
  }
  Settings settings;
  if (colon != std::string_view::npos) {
    STRIDER_ASSIGN_OR_RETURN(
        settings, ParseSettings(*entry, std::string(name.substr(colon + 1))));
  }
  Shape shape = input.value_or(entry->about.input);
  if (shape.rank() != 4) {
    return Invalid("input has shape ", shape, " but must be NxCxHxW");
  }
  const int64_t channels = entry->settings.empty()
                               ? entry->about.input[1]
                               : SettingOr(settings, 'c', shape[1]);
  if (input && shape[1] != channels) {
    return Invalid("input has shape ", shape, " but must have ", channels,
                   " channels");
  }
  shape[1] = channels;
  ModelBuilder net(name);
  net.Output("output", entry->layers(net, net.Input("input", shape), settings));
  return std::move(net).Build();
}

}  // namespace strider::model
