// Imports and counts an ONNX file and, if the model is small, runs it.

#include "strider/model/onnx/onnx.h"

#include <algorithm>
#include <cmath>
#include <type_traits>
#include <variant>

#include "strider/core/status_macros.h"
#include "strider/model/analysis/analysis.h"
#include "strider/model/executor.h"
#include "strider/model/operators/table.h"
#include "strider/model/profile.h"
#include "strider/tests/fuzz/files.h"
#include "strider/tests/fuzz/onnx_mutation.h"
#include "strider/tests/fuzz/target.h"

namespace strider::fuzz {
namespace {

using model::Model;

// Of the bytes of all its values and its FLOPs.
constexpr double kMostToRun = 1 << 22;

bool IsSmall(const model::Analysis& analysis) {
  double size = 0;
  for (const model::ValueInfo& value : analysis.values) {
    if (value.type) size += value.type->bytes() + value.effort;
  }
  for (const model::Layer& layer : analysis.layers) {
    if (layer.step) size += layer.step->cost.flops;
  }
  return size <= kMostToRun;
}

// Where sizes depend on the data, nothing bounds a run beforehand. It stays
// small if each of the graph's numbers does, or is so large as to be refused.
bool IsTame(double number) {
  return !(std::abs(number) > 64 && std::abs(number) < 0x1p40);
}

bool IsTame(const model::ConstantPtr& constant) {
  if (constant == nullptr) return true;
  const absl::StatusOr<Tensor> values = constant->Load();
  const auto all = [](auto numbers) {
    return std::ranges::all_of(numbers,
                               [](double number) { return IsTame(number); });
  };
  return !values.ok() ||
         (all(values->elements<float>()) && all(values->elements<int32_t>()) &&
          all(values->elements<int64_t>()));
}

// A loop is as long as its limit says, and nothing refuses that.
bool EndsSoon(const model::Graph& graph, const model::Node& loop) {
  if (loop.inputs.empty() || loop.inputs[0] == model::kNoValue) return false;
  const model::ConstantPtr& limit = graph.values[loop.inputs[0]].constant;
  const absl::StatusOr<Tensor> turns =
      limit ? limit->Load() : absl::NotFoundError("");
  return turns.ok() && std::ranges::all_of(turns->elements<int64_t>(),
                                           [](int64_t n) { return n <= 8; });
}

bool IsTame(const model::Graph& graph) {
  const auto is_tame = []<typename T>(const T& attribute) {
    if constexpr (std::is_same_v<T, model::Subgraph>) {
      return IsTame(*attribute);
    } else if constexpr (std::is_same_v<T, std::vector<int64_t>> ||
                         std::is_same_v<T, std::vector<float>>) {
      return std::ranges::all_of(attribute,
                                 [](double number) { return IsTame(number); });
    } else if constexpr (std::is_arithmetic_v<T> ||
                         std::is_same_v<T, model::ConstantPtr>) {
      return IsTame(attribute);
    }
    return true;
  };
  for (const model::Node& node : graph.nodes) {
    if (node.op == "Loop" && !EndsSoon(graph, node)) return false;
    for (const auto& [name, attribute] : node.attributes) {
      if (!std::visit(is_tame, attribute)) return false;
    }
  }
  return std::ranges::all_of(graph.values, [](const model::Value& value) {
    return IsTame(value.constant);
  });
}

// Each layer is in the tree of modules once.
absl::Status CheckCounts(const model::Profile& profile) {
  model::Row sum;
  for (const model::Row& row : profile.layers) {
    if (row.is_module) continue;
    if (std::min({row.macs, row.flops, row.mem_r, row.mem_w, row.params}) < 0) {
      return Broken("layer ", row.name, " has a negative count");
    }
    sum.flops += row.flops;
    sum.mem_w += row.mem_w;
  }
  if (sum.flops == profile.total.flops && sum.mem_w == profile.total.mem_w) {
    return absl::OkStatus();
  }
  return Broken("the layers do not add up to the total");
}

void Fill(Tensor& tensor, int byte) {
  std::fill_n(static_cast<char*>(tensor.view().raw_data()),
              BytesOf(tensor).size(), byte);
}

// Integers are small, since they may be indices or sizes.
std::vector<Tensor> InputsOf(const model::Analysis& analysis, Layout layout,
                             test::Random& random) {
  std::vector<Tensor> inputs;
  for (const model::ValueId id : analysis.graph->inputs) {
    const model::TensorType& type = *analysis.values[id].type;
    Tensor& input = inputs.emplace_back(
        Tensor::Allocate(type.dtype, type.shape, layout).value());
    Fill(input, static_cast<int>(random.Int(0, 1)));
    const int64_t most = random.OneOf({0, 1, 4});
    for (float& value : input.elements<float>()) value = random.Real(-1, 1);
    for (int32_t& value : input.elements<int32_t>())
      value = static_cast<int32_t>(random.Int(-most / 2, most));
    for (int64_t& value : input.elements<int64_t>())
      value = random.Int(-most / 2, most);
  }
  return inputs;
}

// The outputs have the counted shapes, and the same bits whatever they and the
// executor's memory held before.
Verdict CheckRuns(const Model& model, const model::Analysis& analysis,
                  const model::ExecutorOptions& options,
                  const std::vector<ConstTensorView>& inputs,
                  Context& context) {
  absl::StatusOr<model::Executor> executor =
      model::Executor::Create(model, context, options);
  if (!executor.ok()) return Refused(executor.status());
  std::vector<Tensor> results[2];
  for (const int run : {0, 1}) {
    STRIDER_ASSIGN_OR_RETURN(results[run], executor->AllocateOutputs());
    std::vector<TensorView> outputs;
    for (Tensor& output : results[run]) {
      Fill(output, 0x55 + run);
      outputs.push_back(output.view());
    }
    const absl::Status status = executor->Run(context, inputs, outputs);
    if (!status.ok()) return Refused(status);
  }
  for (size_t i = 0; i < results[0].size(); ++i) {
    const model::ValueId id = analysis.graph->outputs[i].value;
    if (results[0][i].shape() != analysis.values[id].type->shape ||
        BytesOf(results[0][i]) != BytesOf(results[1][i])) {
      return Broken("output ", i, " has the wrong shape or is not all written");
    }
  }
  return Outcome::kAccepted;
}

Verdict CheckOnnx(const std::string& bytes) {
  [[maybe_unused]] static const std::string data_file = WriteScratch(
      kDataFile, ReadFixture(std::string("tests/model/data/") + kDataFile));
  static Context context = Context::Create({.threads = 1}).value();
  const absl::StatusOr<Model> model =
      model::LoadOnnx(WriteScratch("model.onnx", bytes));
  if (!model.ok()) return Refused(model.status());
  const absl::StatusOr<model::Profile> profile =
      model::CountModel(*model, {.view = model::View::kAll});
  if (!profile.ok()) return Refused(profile.status());
  STRIDER_RETURN_IF_ERROR(CheckCounts(*profile));
  STRIDER_ASSIGN_OR_RETURN(
      const model::Analysis analysis,
      model::Analyze(model::ModelAccess::GraphOf(*model), {}));
  if (!IsSmall(analysis)) return Outcome::kAccepted;

  // The file's length chooses how it runs.
  const bool fuse = bytes.size() % 3 != 0;
  const Layout layout =
      bytes.size() % 2 == 0 ? Layout::kContiguous : Layout::kChannelsLast;
  test::Random random(bytes.size());
  const std::vector<Tensor> tensors = InputsOf(analysis, layout, random);
  const std::vector<ConstTensorView> inputs(tensors.begin(), tensors.end());
  if (analysis.waits()) {
    if (!IsTame(*analysis.graph)) return Outcome::kAccepted;
    const absl::Status status =
        RunModel(*model, context, inputs, {.fuse = fuse}).status();
    return status.ok() ? Outcome::kAccepted : Refused(status);
  }
  STRIDER_ASSIGN_OR_RETURN(
      const Outcome outcome,
      CheckRuns(*model, analysis, {.layout = layout, .fuse = fuse}, inputs,
                context));
  if (outcome == Outcome::kAccepted && bytes.size() % 5 == 0) {
    const absl::Status timed =
        model::TimeModel(
            *model, context, {},
            {.warmup = 0, .runs = 1, .fuse = fuse, .layout = layout})
            .status();
    if (!timed.ok()) return Refused(timed);
  }
  return outcome;
}

std::vector<std::string> OnnxSeeds() {
  std::vector<std::string> seeds = {
      ReadFixture("tests/model/data/torchscript13.onnx"),
      ReadFixture("tests/model/data/dynamo21.onnx")};
  for (const char* folder :
       {"tests/model/quantized", "../onnx_testdata/files"}) {
    for (std::string& bytes : ReadFixtures(folder, ".onnx")) {
      // Those of operators that Strider lacks are all alike to it.
      const absl::StatusOr<Model> model =
          model::LoadOnnx(WriteScratch("model.onnx", bytes));
      if (!model.ok()) continue;
      if (std::ranges::all_of(model::ModelAccess::GraphOf(*model).nodes,
                              [](const model::Node& node) {
                                return model::FindOperator(node.op) != nullptr;
                              })) {
        seeds.push_back(std::move(bytes));
      }
    }
  }
  return seeds;
}

}  // namespace

const Target kOnnx = {"onnx", CheckOnnx, OnnxSeeds, MutateOnnx};
const Target kOperators = {"operators", CheckOnnx, RandomGraphs,
                           MutateOperators};

}  // namespace strider::fuzz
