// A folder to put samples in, and models that only declare their inputs.

#ifndef STRIDER_TESTS_MODEL_SAMPLES_SAMPLE_FILES_TEST_H_
#define STRIDER_TESTS_MODEL_SAMPLES_SAMPLE_FILES_TEST_H_

#include <filesystem>
#include <fstream>
#include <sstream>
#include <string>
#include <vector>

#include "strider/core/npy.h"
#include "strider/model/graph/graph.h"
#include "strider/model/quantize/sample_files.h"
#include "strider/tests/support/status_matchers.h"

namespace strider::model {

inline constexpr int64_t kOpenAxis = -1;

inline Value Declared(const char* name, const std::vector<int64_t>& sizes,
                      DType dtype = DType::kFloat32) {
  std::vector<DeclaredAxis> axes;
  axes.reserve(sizes.size());
  for (const int64_t size : sizes) {
    axes.push_back(size == kOpenAxis ? DeclaredAxis{}
                                     : DeclaredAxis{size, true});
  }
  return {.name = name, .declared = DeclaredType{dtype, axes}};
}

// Its output is its first input.
inline Model Taking(const std::vector<Value>& inputs) {
  Graph graph;
  for (const Value& input : inputs) {
    graph.inputs.push_back(graph.AddValue(input));
  }
  graph.outputs.push_back({"y", graph.inputs[0]});
  return ModelAccess::ModelOf(std::move(graph));
}

class SampleFilesTest : public testing::Test {
 protected:
  SampleFilesTest() { std::filesystem::remove_all(folder_); }

  static std::string Fixture(const std::string& name) {
    return "tests/model/samples/data/" + name;
  }

  static std::string Contents(const std::string& path) {
    std::ostringstream contents;
    contents << std::ifstream(path).rdbuf();
    return contents.str();
  }

  // Makes the folders that it is in.
  std::string Path(const std::string& name) const {
    std::filesystem::create_directories((folder_ / name).parent_path());
    return folder_ / name;
  }

  std::string Write(const std::string& name, const std::string& bytes) const {
    std::filesystem::remove(
        Path(name));  // Overwriting would wait for the disk.
    std::ofstream(Path(name)) << bytes;
    return Path(name);
  }

  // Its elements count up from `first`.
  std::string WriteRamp(const std::string& name, const Shape& shape,
                        float first = 0) const {
    Tensor array = Tensor::Allocate(DType::kFloat32, shape).value();
    for (float& x : array.elements<float>()) x = first++;
    EXPECT_OK(WriteNpy(Path(name), array));
    return Path(name);
  }

 private:
  const std::filesystem::path folder_ = testing::TempDir() + "/samples";
};

}  // namespace strider::model

#endif  // STRIDER_TESTS_MODEL_SAMPLES_SAMPLE_FILES_TEST_H_
