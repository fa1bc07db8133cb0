// Small graphs, written node by node.

#ifndef STRIDER_TESTS_MODEL_GRAPH_WRITER_H_
#define STRIDER_TESTS_MODEL_GRAPH_WRITER_H_

#include <memory>
#include <utility>
#include <vector>

#include "strider/model/graph/graph.h"
#include "strider/model/program/ops.h"

namespace strider::model {

// Its elements are `cycle`, over and over.
template <typename T = float>
Tensor TensorOf(const Shape& shape, const std::vector<T>& cycle) {
  Tensor tensor =
      Tensor::Allocate(DTypeOf(static_cast<T*>(nullptr)), shape).value();
  size_t i = 0;
  for (T& x : tensor.elements<T>()) x = cycle[i++ % cycle.size()];
  return tensor;
}

// In row-major order.
template <typename T = float>
std::vector<T> ValuesOf(const Tensor& tensor) {
  const Tensor copy = Tensor::CopyOf(tensor, Layout::kContiguous).value();
  return {copy.elements<T>().begin(), copy.elements<T>().end()};
}

struct GraphWriter {
  ValueId Input(const Shape& shape = {1, 4, 2, 2},
                DType dtype = DType::kFloat32) {
    shapes.push_back(shape);
    return graph.inputs.emplace_back(
        graph.AddValue({.declared = DeclaredType{dtype}}));
  }
  ValueId Fixed(Tensor tensor) {
    return graph.AddValue({.constant = ConstantOf(std::move(tensor))});
  }
  template <typename T = float>
  ValueId Fixed(const Shape& shape, const std::vector<T>& cycle = {1}) {
    return Fixed(TensorOf(shape, cycle));
  }
  ValueId Real(float value) { return Fixed({}, {value}); }
  ValueId List(const Integers& list) { return Fixed({std::ssize(list)}, list); }

  std::vector<ValueId> Ops(const char* op, std::vector<ValueId> inputs,
                           int count, Attributes attributes = {}) {
    std::vector<ValueId> outputs(count);
    for (ValueId& id : outputs) id = graph.AddValue({});
    graph.nodes.push_back(
        {op, std::move(inputs), outputs, std::move(attributes)});
    return outputs;
  }
  ValueId Op(const char* op, std::vector<ValueId> inputs,
             Attributes attributes = {}) {
    return Ops(op, std::move(inputs), 1, std::move(attributes))[0];
  }
  ValueId Reshape(ValueId x, const Integers& to) {
    return Op("Reshape", {x, List(to)});
  }

  const Graph& Giving(const std::vector<ValueId>& outputs) {
    graph.outputs.clear();
    for (const ValueId id : outputs) graph.outputs.push_back({"", id});
    return graph;
  }
  Model ModelGiving(const std::vector<ValueId>& outputs) {
    return ModelAccess::ModelOf(Giving(outputs));
  }
  Subgraph SubgraphGiving(const std::vector<ValueId>& outputs) {
    return std::make_shared<const Graph>(Giving(outputs));
  }

  Graph graph;
  std::vector<Shape> shapes;  // Of the inputs.
};

}  // namespace strider::model

#endif  // STRIDER_TESTS_MODEL_GRAPH_WRITER_H_
