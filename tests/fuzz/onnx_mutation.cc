#include "strider/tests/fuzz/onnx_mutation.h"

#include <algorithm>
#include <cmath>
#include <cstring>
#include <iterator>
#include <map>
#include <utility>

#include "strider/core/io/npz.h"
#include "strider/model/operators/table.h"
#include "strider/tests/fuzz/target.h"
#include "strider/tests/model/onnx_schema.h"

namespace strider::fuzz {
namespace {

using proto::TensorProto;

// By operator, the attributes that the seeds give it.
using KnownAttributes =
    std::map<std::string, std::vector<proto::AttributeProto>>;

const KnownAttributes& SeedAttributes() {
  static const KnownAttributes known = [] {
    KnownAttributes all;
    for (const std::string& bytes : RandomGraphs()) {
      proto::ModelProto file;
      file.ParseFromString(bytes);
      for (const proto::NodeProto& node : file.graph().node()) {
        for (const auto& attribute : node.attribute())
          all[node.op_type()].push_back(attribute);
      }
    }
    return all;
  }();
  return known;
}

// Now and then, one that lies within it.
proto::GraphProto& AnyGraphOf(proto::GraphProto& graph, test::Random& random) {
  for (proto::NodeProto& node : *graph.mutable_node()) {
    for (proto::AttributeProto& attribute : *node.mutable_attribute()) {
      if (attribute.has_g() && random.OneIn(3))
        return AnyGraphOf(*attribute.mutable_g(), random);
    }
  }
  return graph;
}

class Mutator {
 public:
  Mutator(proto::ModelProto& file, test::Random& random)
      : file_(file),
        graph_(AnyGraphOf(*file.mutable_graph(), random)),
        random_(random) {}

  void Mutate() {
    proto::NodeProto& node = Any(*graph_.mutable_node());
    switch (random_.Int(0, 11)) {
      case 0:
        return node.set_op_type(Operator());
      case 1:
        Any(*node.mutable_input()) = ValueName();
        return;
      case 2:
        return node.add_input(ValueName());
      case 3:
        return Append(node);
      case 4:
        return FixInput();
      case 5:
        return ChangeConstant(Any(*graph_.mutable_initializer()));
      case 6:
        return Any(*file_.mutable_opset_import())
            .set_version(random_.Int(1, 28));
      case 7:
      case 8:
        return ChangeType(Any(*graph_.mutable_input()));
      default:
        return ChangeAttribute(node);
    }
  }

  void Nudge() {
    if (random_.OneIn(4)) return Mutate();
    if (random_.OneIn(2) && graph_.initializer_size() > 0)
      return ChangeElement(Any(*graph_.mutable_initializer()));
    ChangeAttribute(Any(*graph_.mutable_node()));
  }

 private:
  // Adds one to a list that is empty.
  template <typename List>
  typename List::value_type& Any(List& list) {
    if (list.empty()) return *list.Add();
    return *list.Mutable(static_cast<int>(random_.Int(0, list.size() - 1)));
  }

  int64_t Number() {
    return random_.OneIn(4) ? kEdges[random_.Int(0, std::ssize(kEdges) - 1)]
                            : random_.Int(-1, 5);
  }

  float Real() {
    return random_.OneOf<float>(
        {0, 1, -1, 0.5F, 0.1F, 6, 1e-38F, 3e38F, INFINITY, NAN});
  }

  int ElementType() {
    return random_.OneOf<int>({TensorProto::FLOAT, TensorProto::UINT8,
                               TensorProto::INT8, TensorProto::INT32,
                               TensorProto::INT64, TensorProto::BOOL,
                               TensorProto::FLOAT16});
  }

  std::string Operator() {
    const auto families = model::OperatorFamilies();
    const auto family = families[random_.Int(0, std::ssize(families) - 1)];
    return std::string(family[random_.Int(0, std::ssize(family) - 1)].name);
  }

  std::string ValueName() {
    if (random_.OneIn(10)) return "";
    if (random_.OneIn(3) && graph_.initializer_size() > 0) {
      return Any(*graph_.mutable_initializer()).name();
    }
    if (random_.OneIn(2) && graph_.input_size() > 0) {
      return Any(*graph_.mutable_input()).name();
    }
    return Any(*Any(*graph_.mutable_node()).mutable_output());
  }

  // A new last node, which is like `pattern` or of another operator.
  void Append(const proto::NodeProto& pattern) {
    proto::NodeProto node;
    if (random_.OneIn(3)) node = pattern;
    if (node.op_type().empty()) node.set_op_type(Operator());
    if (node.input().empty()) node.add_input();
    proto::ValueInfoProto& output = Any(*graph_.mutable_output());
    node.set_input(0, output.name());
    if (random_.OneIn(3)) node.add_input(ValueName());
    output.set_name(absl::StrCat("n", graph_.node_size()));
    node.clear_output();
    node.add_output(output.name());
    *graph_.add_node() = std::move(node);
  }

  void ChangeType(proto::ValueInfoProto& value) {
    auto& type = *value.mutable_type()->mutable_tensor_type();
    auto& dims = *type.mutable_shape()->mutable_dim();
    if (random_.OneIn(8)) return type.set_elem_type(ElementType());
    if (random_.OneIn(8) && !dims.empty()) return dims.RemoveLast();
    (random_.OneIn(8) ? *dims.Add() : Any(dims)).set_dim_value(Number());
  }

  void ChangeAttribute(proto::NodeProto& node) {
    const auto known = SeedAttributes().find(node.op_type());
    if (known != SeedAttributes().end() &&
        (node.attribute().empty() || random_.OneIn(3))) {
      const proto::AttributeProto& other =
          known->second[random_.Int(0, std::ssize(known->second) - 1)];
      const auto own =
          std::ranges::find(*node.mutable_attribute(), other.name(),
                            &proto::AttributeProto::name);
      (own != node.attribute().end() ? *own : *node.add_attribute()) = other;
      return;
    }
    if (node.attribute().empty()) return;
    if (random_.OneIn(12)) return node.mutable_attribute()->RemoveLast();
    proto::AttributeProto& attribute = Any(*node.mutable_attribute());
    if (attribute.has_t()) return ChangeConstant(*attribute.mutable_t());
    if (attribute.has_i()) return attribute.set_i(Number());
    if (attribute.has_f()) return attribute.set_f(Real());
    if (attribute.floats_size() > 0) Any(*attribute.mutable_floats()) = Real();
    if (!attribute.s().empty()) {
      std::string& text = *attribute.mutable_s();
      text[random_.Int(0, std::ssize(text) - 1)] =
          random_.OneOf({'a', 'b', 'i', ',', '.', ' '});
    }
    if (attribute.ints_size() == 0) return;
    if (random_.OneIn(8)) return attribute.mutable_ints()->RemoveLast();
    (random_.OneIn(8) ? *attribute.mutable_ints()->Add()
                      : Any(*attribute.mutable_ints())) = Number();
  }

  void ChangeElement(TensorProto& tensor) {
    std::string& raw = *tensor.mutable_raw_data();
    const auto put = [&](auto value) {
      const int64_t count = std::ssize(raw) / int64_t{sizeof(value)};
      if (count == 0) return ChangeConstant(tensor);
      std::memcpy(&raw[random_.Int(0, count - 1) * sizeof(value)], &value,
                  sizeof(value));
    };
    if (tensor.data_type() == TensorProto::FLOAT) return put(Real());
    if (tensor.data_type() == TensorProto::INT64) return put(Number());
    if (tensor.data_type() == TensorProto::INT32)
      return put(static_cast<int32_t>(Number()));
    put(static_cast<uint8_t>(Number()));
  }

  // Gives a small tensor new values.
  void Fill(TensorProto& tensor) {
    double count = 1;
    for (const int64_t size : tensor.dims()) count *= size;
    if (!(count <= 1024)) return;
    tensor.clear_raw_data();
    tensor.clear_float_data();
    tensor.clear_int32_data();
    tensor.clear_int64_data();
    const bool tame = random_.OneIn(2);
    for (int i = 0; i < count; ++i) {
      const int64_t number = tame ? random_.Int(0, 3) : Number();
      if (tensor.data_type() == TensorProto::FLOAT) {
        tensor.add_float_data(tame ? random_.Real(0.1F, 1) : Real());
      } else if (tensor.data_type() == TensorProto::INT64) {
        tensor.add_int64_data(number);
      } else {
        tensor.add_int32_data(static_cast<int32_t>(number));
      }
    }
  }

  void ChangeConstant(TensorProto& tensor) {
    if (random_.OneIn(10)) {
      tensor.set_data_location(TensorProto::EXTERNAL);
      auto& entry = *tensor.add_external_data();
      entry.set_key("location");
      entry.set_value(kDataFile);
      auto& range = *tensor.add_external_data();
      range.set_key(random_.OneOf({"offset", "length"}));
      return range.set_value(absl::StrCat(Number()));
    }
    if (random_.OneIn(8)) tensor.set_data_type(ElementType());
    if (random_.OneIn(8)) tensor.add_dims(1);
    if (random_.OneIn(4) && tensor.dims_size() > 0) {
      Any(*tensor.mutable_dims()) = Number();
    }
    Fill(tensor);
  }

  // ONNX's test cases pass as inputs what Strider needs to be constant.
  void FixInput() {
    for (int i = graph_.input_size() - 1; i >= 0; --i) {
      const proto::ValueInfoProto& input = graph_.input(i);
      TensorProto& tensor = *graph_.add_initializer();
      tensor.set_name(input.name());
      tensor.set_data_type(input.type().tensor_type().elem_type());
      for (const auto& dim : input.type().tensor_type().shape().dim()) {
        tensor.add_dims(dim.dim_value());
      }
      Fill(tensor);
      graph_.mutable_input()->RemoveLast();
      if (random_.OneIn(i == 1 ? 1 : 4)) return;
    }
  }

  proto::ModelProto& file_;
  proto::GraphProto& graph_;
  test::Random& random_;
};

void Edit(void (Mutator::*edit)(), std::string& bytes, test::Random& random) {
  proto::ModelProto file;
  if (!file.ParseFromString(bytes)) return;
  (Mutator(file, random).*edit)();
  bytes = file.SerializeAsString();
}

}  // namespace

void MutateOnnx(std::string& bytes, test::Random& random) {
  Edit(&Mutator::Mutate, bytes, random);
}

void MutateOperators(std::string& bytes, test::Random& random) {
  Edit(&Mutator::Nudge, bytes, random);
}

std::vector<std::string> RandomGraphs() {
  constexpr char kPath[] = "tests/fuzz/graphs.npz";
  const std::vector<std::string> names = internal::ReadNpzNames(kPath).value();
  std::vector<std::string> files;
  files.reserve(names.size());
  for (const std::string& name : names)
    files.emplace_back(
        BytesOf(internal::NpzArray::Open(kPath, name)->Read().value()));
  return files;
}

}  // namespace strider::fuzz
