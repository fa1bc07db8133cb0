#include "nlohmann/json.hpp"

#include "strider/report/profile/report.h"

namespace strider::report {
namespace {

using Json = nlohmann::ordered_json;

// Keys may be added under this version. tests/cli/data has a file of each.
constexpr int kFormatVersion = 1;

struct JsonValue {
  Json operator()(std::monostate) const { return nullptr; }
  Json operator()(const Shape& shape) const {
    return std::vector<int64_t>(shape.dims().begin(), shape.dims().end());
  }
  Json operator()(const Shapes& shapes) const {
    Json list = Json::array();
    for (const auto& shape : shapes) {
      list.push_back(shape ? (*this)(*shape) : Json());
    }
    return list;
  }
  Json operator()(const auto& text_or_number) const { return text_or_number; }
};

Json RowJson(const model::Row& row, const Fields& fields) {
  Json object = Json::object();
  for (const Field* field : fields) {
    object[field->name] = std::visit(JsonValue(), field->Of(row));
  }
  return object;
}

Json ModelJson(const model::Profile& profile, const ProfileReport& report) {
  const Fields fields =
      report.fields.empty() ? AllFields(report.timed) : report.fields;
  Json object = {{"name", profile.name}, {"notices", profile.notices}};
  if (report.timed) {
    object["warmup"] = profile.warmup;
    object["runs"] = profile.runs;
    object["peak_bytes"] = profile.peak_bytes;
  }
  if (const std::optional<model::Pace>& pace = profile.pace) {
    object["pace"] = {{"best", pace->best},
                      {"held", pace->held},
                      {"exchange", pace->exchange},
                      {"repeated_runs", pace->repeated_runs}};
  }
  object["total"] = RowJson(profile.total, fields);
  Json& layers = object["layers"] = Json::array();
  for (const model::Row& row : profile.layers) {
    layers.push_back(RowJson(row, fields));
  }
  return object;
}

}  // namespace

std::string ProfileJson(const ProfileReport& report) {
  const Machine& machine = report.machine;
  Json document = {
      {"format_version", kFormatVersion},
      {"machine",
       {{"cpu", machine.cpu},
        {"isa", machine.isa},
        {"threads", machine.threads}}},
      {"options",
       {{"view", report.view == model::View::kTape  ? "tape"
                 : report.view == model::View::kAll ? "all"
                                                    : "node"},
        {"depth", report.depth ? Json(*report.depth) : Json()},
        {"timed", report.timed},
        {"fuse", report.fuse},
        {"precision",
         report.precision == Precision::kFast ? "fast" : "float32"}}},
      {"models", Json::array()}};
  if (!machine.gpu.empty()) document["machine"]["gpu"] = machine.gpu;
  for (const model::Profile& profile : report.profiles) {
    document["models"].push_back(ModelJson(profile, report));
  }
  // Names come from files, and need not be UTF-8.
  return document.dump(1, ' ', false, Json::error_handler_t::replace) + "\n";
}

}  // namespace strider::report
