#include <cmath>
#include <optional>
#include <utility>

#include "absl/strings/str_cat.h"
#include "nlohmann/json.hpp"
#include "strider/core/errors.h"
#include "strider/core/io/json_input.h"
#include "strider/report/compare/parts.h"

namespace strider::report {
namespace {

using Json = nlohmann::json;

constexpr int kFormatVersion = 1;

std::string Shown(const Json& value) {
  if (value.is_structured()) return value.is_array() ? "a list" : "an object";
  return value.dump(-1, ' ', /*ensure_ascii=*/true).substr(0, 60);
}

// A value and the way to it. After the first fault, which goes to `status`,
// all that is read is empty or 0.
class Place {
 public:
  Place(const Json* value, std::string path, absl::Status& status)
      : value_(value), path_(std::move(path)), status_(status) {}

  bool exists() const { return value_ != nullptr; }
  bool is_null() const { return exists() && value_->is_null(); }
  bool is_false() const { return exists() && *value_ == false; }

  Place operator[](const std::string& key) const {
    const bool has = Is(&Json::is_object, "an object") && value_->contains(key);
    return {has ? &value_->at(key) : nullptr,
            path_.empty() ? key : absl::StrCat(path_, ".", key), status_};
  }

  std::vector<Place> Items() const {
    std::vector<Place> items;
    if (!Is(&Json::is_array, "a list")) return items;
    for (const Json& item : *value_) {
      items.emplace_back(&item, absl::StrCat(path_, "[", items.size(), "]"),
                         status_);
    }
    return items;
  }

  Settings AsSettings() const {
    Settings settings;
    if (!Is(&Json::is_object, "an object")) return settings;
    for (const auto& item : value_->items()) {
      const Json& value = item.value();
      // Tools that hold every number as a double may write 2.0 threads.
      settings[item.key()] =
          value.is_number() ? absl::StrCat(value.get<double>()) : Shown(value);
    }
    return settings;
  }

  std::string Text() const {
    return Is(&Json::is_string, "a string") ? value_->get<std::string>() : "";
  }
  std::string TextIfAny() const { return exists() && !is_null() ? Text() : ""; }

  double Number() const {
    if (!Is(&Json::is_number, "a number")) return 0;
    const auto number = value_->get<double>();
    if (number >= 0 && number < 0x1p60) return number;
    Refuse("from 0 to 2^60");
    return 0;
  }

  int Count() const {
    const double number = Number();
    if (number == std::floor(number) && number < 0x1p31) {
      return static_cast<int>(number);
    }
    Refuse("a 32-bit integer");
    return 0;
  }

  void Fail(const std::string& problem) const {
    status_.Update(Invalid(path_.empty() ? "it" : path_, " ", problem));
  }

  void Refuse(const std::string& rule) const {
    Fail(exists() ? absl::StrCat("is ", Shown(*value_), " but must be ", rule)
                  : "is missing");
  }

 private:
  bool Is(bool (Json::*is_kind)() const noexcept, const char* kind) const {
    if (!exists() || !(value_->*is_kind)()) Refuse(kind);
    return status_.ok();
  }

  const Json* value_;
  std::string path_;
  absl::Status& status_;
};

std::optional<Shape> ReadShape(const Place& place) {
  if (place.is_null()) return std::nullopt;
  std::vector<int64_t> dims;
  for (const Place& dim : place.Items()) {
    dims.push_back(static_cast<int64_t>(dim.Number()));
  }
  return Shape(dims);
}

// --fields may have left out all but the first five.
model::Row ReadRow(const Place& place) {
  for (const char* key : {"name", "lat", "lat_min", "lat_q1", "lat_q3"}) {
    if (place[key].exists()) continue;
    place[key].Fail("is missing; profile with -t and without --fields");
  }
  const Place depth = place["depth"];
  model::Row row = {.name = place["name"].Text(),
                    .type = place["type"].TextIfAny(),
                    .depth = depth.exists() ? depth.Count() : 1,
                    .measured = model::Measurement{
                        .lat = place["lat"].Number(),
                        .lat_min = place["lat_min"].Number(),
                        .lat_q1 = place["lat_q1"].Number(),
                        .lat_q3 = place["lat_q3"].Number(),
                        .fused_into = place["fused_into"].TextIfAny(),
                        .backend = place["backend"].TextIfAny(),
                        .kernel = place["kernel"].TextIfAny()}};
  if (const Place shapes = place["in_shapes"]; shapes.exists()) {
    for (const Place& shape : shapes.Items()) {
      row.in_shapes.push_back(ReadShape(shape));
    }
  }
  const model::Measurement& times = *row.measured;
  if (times.lat_min > times.lat_q1 || times.lat_q1 > times.lat ||
      times.lat > times.lat_q3) {
    place.Fail(absl::StrCat("has lat_min ", times.lat_min, ", lat_q1 ",
                            times.lat_q1, ", lat ", times.lat, " and lat_q3 ",
                            times.lat_q3, ", but they must be in that order"));
  }
  return row;
}

model::Profile ReadProfile(const Place& place) {
  model::Profile profile = {.name = place["name"].Text(),
                            .total = ReadRow(place["total"]),
                            .runs = place["runs"].Count()};
  for (const Place& row : place["layers"].Items()) {
    profile.layers.push_back(ReadRow(row));
  }
  if (const Place pace = place["pace"]; pace.exists() && !pace.is_null()) {
    profile.pace = model::Pace{.best = pace["best"].Number(),
                               .held = pace["held"].Number(),
                               .exchange = pace["exchange"].Number()};
  }
  return profile;
}

absl::StatusOr<ProfileFile> Decode(const Json& json) {
  absl::Status status;
  const Place root(&json, "", status);
  if (!json.is_object() || !json.contains("format_version")) {
    root.Fail("is not the JSON of `strider profile`: it has no format_version");
  }
  if (root["format_version"].Count() != kFormatVersion) {
    root["format_version"].Refuse(
        absl::StrCat(kFormatVersion, " for this Strider"));
  }
  if (root["options"]["timed"].is_false()) {
    root.Fail("has no times; profile with -t");
  }
  ProfileFile file = {.machine = root["machine"].AsSettings(),
                      .options = root["options"].AsSettings()};
  for (const Place& model : root["models"].Items()) {
    file.profiles.push_back(ReadProfile(model));
  }
  if (file.profiles.empty()) root["models"].Fail("is empty");
  if (!status.ok()) return status;
  return file;
}

}  // namespace

absl::StatusOr<ProfileFile> ReadProfileFile(const std::string& path) {
  const absl::StatusOr<Json> json = internal::ReadJson(path);
  absl::StatusOr<ProfileFile> file = json.ok() ? Decode(*json) : json.status();
  if (file.ok()) return file;
  return At("cannot read " + path, file.status());
}

}  // namespace strider::report
