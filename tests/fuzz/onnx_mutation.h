#ifndef STRIDER_TESTS_FUZZ_ONNX_MUTATION_H_
#define STRIDER_TESTS_FUZZ_ONNX_MUTATION_H_

#include <string>
#include <vector>

#include "strider/tests/support/conv_cases.h"

namespace strider::fuzz {

// A file that must lie beside the model, for tensors that are made external.
inline constexpr char kDataFile[] = "dynamo21.onnx.data";

// Changes a node, an attribute, a shape or a constant of an ONNX file, such
// that it still parses. Leaves other bytes alone.
void MutateOnnx(std::string& bytes, test::Random& random);

// The same, but most edits are of an attribute or of one element of a constant,
// so that the graph stays nearly valid.
void MutateOperators(std::string& bytes, test::Random& random);

// ONNX files that have every operator and attribute between them. They are from
// tools/make_fuzz_seeds.py.
std::vector<std::string> RandomGraphs();

}  // namespace strider::fuzz

#endif  // STRIDER_TESTS_FUZZ_ONNX_MUTATION_H_
