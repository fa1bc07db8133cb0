// A program that uses protobuf's full runtime and ONNX's own classes, before
// and after it calls shared_library.cc. It writes a model at the given path.

#include <fstream>
#include <iostream>

#include "google/protobuf/text_format.h"
#include "strider/tests/model/onnx_schema.h"

extern "C" bool ApplyModel(const char* path, float* value);

int main(int argc, char** argv) {
  constexpr char kTriple[] = R"(
    opset_import { version: 17 }
    graph {
      input { name: "x" type { tensor_type { elem_type: 1 } } }
      initializer { name: "w" data_type: 1 float_data: 3 }
      node { op_type: "Mul" input: "x" input: "w" output: "y" }
      output { name: "y" }
    })";
  onnx::ModelProto model;
  if (argc != 2 ||
      !google::protobuf::TextFormat::ParseFromString(kTriple, &model)) {
    return 1;
  }
  const std::string bytes = model.SerializeAsString();
  std::ofstream(argv[1], std::ios::binary) << bytes;
  float value = 14;
  if (!ApplyModel(argv[1], &value)) return 1;
  // protozero throws on this, and the library must catch that.
  std::ofstream(argv[1], std::ios::binary) << bytes.substr(0, 20);
  if (ApplyModel(argv[1], &value)) return 1;
  std::cout << model.GetDescriptor()->full_name() << " gave " << value << '\n';
}
