#include <filesystem>
#include <fstream>
#include <string>
#include <vector>

#include "nlohmann/json.hpp"
#include "stb/stb_image_write.h"
#include "strider/model/builder.h"
#include "strider/model/quantize/sample_files.h"
#include "tests/cli/command_test.h"

namespace strider::test {
namespace {

namespace fs = std::filesystem;
using nlohmann::json;
using testing::HasSubstr;

constexpr char kQuantize[] = "quantize small.onnx -o int8.onnx --runs 1 ";

class QuantizeCommandTest : public CommandTest {
 protected:
  void SetUp() override {
    CommandTest::SetUp();
    fs::copy("tests/model/quantized/float.onnx", folder() / "small.onnx");
    fs::copy("tests/model/quantized/images.npy", folder() / "images.npy");
    fs::create_directories(folder() / "photos/more");
  }

  // Channel c of a pixel is 20 c + 2 x + y.
  void Ramp(const std::string& name, int width, int height, int channels) {
    std::vector<uint8_t> pixels(int64_t{width} * height * channels);
    for (int i = 0; i < std::ssize(pixels); ++i) {
      const int pixel = i / channels;
      pixels[i] = 20 * (i % channels) + 2 * (pixel % width) + pixel / width;
    }
    const std::string path = folder() / name;
    ASSERT_NE(name.ends_with(".png")
                  ? stbi_write_png(path.c_str(), width, height, channels,
                                   pixels.data(), 0)
                  : stbi_write_jpg(path.c_str(), width, height, channels,
                                   pixels.data(), 100),
              0);
  }

  model::Samples Open(const char* path, const Shape& input,
                      const model::ImageOptions& options = {}) {
    model::ModelBuilder net("net");
    net.Output("y", net.Relu("", net.Input("x", input)));
    return OpenSamples({folder() / path}, std::move(net).Build().value(),
                       options)
        .value()
        .samples;
  }

  static Tensor Sample(const model::Samples& samples, int64_t index) {
    return Tensor::CopyOf(samples.read(index).value()[0], Layout::kContiguous)
        .value();
  }
};

TEST_F(QuantizeCommandTest, ImagesAreScaledCutAndNormalized) {
  Ramp("photos/a.png", 48, 32, 3);
  Ramp("photos/b.png", 48, 32, 4);
  Ramp("photos/c.JPEG", 48, 32, 3);
  Ramp("photos/d.png", 48, 32, 1);
  Ramp("photos/more/e.png", 48, 32, 2);
  const model::ImageOptions options = {
      .resize = 16, .mean = {0, 0.1F, 0.2F}, .std = {0.5F}};
  const model::Samples planes = Open("photos", {1, 3, 8, 12}, options);
  const model::Samples pixels = Open("photos", {1, 8, 12, 3}, options);
  ASSERT_EQ(planes.count, 5);
  for (int index = 0; index < 5; ++index) {
    const Tensor nchw = Sample(planes, index);
    const Tensor nhwc = Sample(pixels, index);
    ASSERT_EQ(nchw.shape(), (Shape{1, 3, 8, 12}));
    for (int i = 0; i < 3 * 96; ++i) {
      // Halved to 24x16, of which the middle starts at (6, 4).
      const int c = i / 96;
      const int row = i % 96 / 12;
      const double x = 2 * (6 + i % 12) + 0.5;
      const double y = 2 * (4 + row) + 0.5;
      const double level = (index < 3 ? 20 * c : 0) + 2 * x + y;
      ASSERT_NEAR((nchw.data<float>()[i] * 0.5 + 0.1 * c) * 255, level,
                  index == 2 ? 3 : 0.001)
          << index;
      ASSERT_EQ(nchw.data<float>()[i], nhwc.data<float>()[i % 96 * 3 + c]);
    }
  }
}

TEST_F(QuantizeCommandTest, AnImageOfAnySizeKeepsItsCentre) {
  for (int size = 1; size < 70; size += 4) {
    const int height = 1 + size * 7 % 61;
    Ramp("a.png", size, height, 1);
    for (const int64_t side : {1, 5, 57}) {
      const Tensor y =
          Sample(Open("a.png", {1, 1, side, side}, {.std = {1}}), 0);
      for (const float x : y.elements<float>()) ASSERT_TRUE(x >= 0 && x <= 1);
      EXPECT_NEAR(y.data<float>()[side * side / 2] * 255,
                  size - 1 + (height - 1) / 2.0, 0.001);
    }
  }
}

TEST_F(QuantizeCommandTest, ArraysAreReadARowAtATime) {
  Write("photos/a.npy", {1, 2, 3, 4, 5, 6}, {3, 2});
  Write("photos/b.npy", {}, {0, 2});
  Write("photos/c.npy", {7, 8}, {2});
  const model::Samples samples = Open("photos", {1, 2});
  ASSERT_EQ(samples.count, 4);
  for (int i = 0; i < 4; ++i) {
    const Tensor row = Sample(samples, i);
    EXPECT_THAT(row.elements<float>(),
                testing::ElementsAre(2 * i + 1, 2 * i + 2));
  }
  for (const char* name : {"float64_big_fortran.npy", "float32_big.npy"}) {
    fs::copy(fs::path("tests/npy/data") / name, folder() / name);
    const Tensor whole = ReadNpy(folder() / name).value();
    const int64_t last = whole.shape()[0] - 1;
    const Tensor row = Sample(Open(name, whole.shape()), last);
    EXPECT_EQ(row.elements<float>(),
              whole.elements<float>().last(row.shape().num_elements()));
  }
}

TEST_F(QuantizeCommandTest, WritesAModelThatRunsAndReportsInEachFormat) {
  Ramp("photos/wide.png", 40, 3, 3);
  Ramp("photos/dot.jpg", 1, 1, 1);
  std::ofstream(folder() / "photos/labels.txt") << "cat\n";
  Write("photos/a_table.npy", {1, 2}, {1, 2});
  const std::string data = "--data photos images.npy --mean 0.5 --skip side ";
  const std::string text = Text(kQuantize + data + "--report page.html");
  for (const char* part :
       {"calibrated on 5 samples", "speed-up", "skipped", "top-1 agreement",
        "photos/a_table.npy, photos/labels.txt"}) {
    EXPECT_THAT(text, HasSubstr(part));
  }
  EXPECT_THAT(Contents("page.html"), HasSubstr("Conv+Add+Relu"));
  EXPECT_THAT(
      Text(kQuantize + data + "--format markdown --report - --observer MinMax"),
      HasSubstr("| Conv+Add+Relu"));
  EXPECT_THAT(
      Shell(std::string("./strider ") + kQuantize + data + "--format csv").out,
      HasSubstr("\nside,Conv,0,skipped,"));
  EXPECT_EQ(Text("run int8.onnx -i images.npy -o y.npy"), "");
  EXPECT_THAT(Text("profile int8.onnx -t --runs 1 --fields name,kernel"),
              HasSubstr("linear_i8"));
}

// Each key of `old` is there, with a value of the same kind.
void ExpectExtends(const json& now, const json& old) {
  for (const auto& [key, value] : old.items()) {
    ASSERT_TRUE(now.contains(key)) << key;
    EXPECT_STREQ(now[key].type_name(), value.type_name()) << key;
  }
}

TEST_F(QuantizeCommandTest, JsonKeepsItsFirstVersion) {
  const json old =
      json::parse(std::ifstream("tests/cli/data/quantization_v1.json"));
  const json now = json::parse(
      Text(std::string(kQuantize) + "--data images.npy --format json"));
  EXPECT_EQ(now["format_version"], 1);
  ExpectExtends(now, old);
  ExpectExtends(now["total"], old["total"]);
  ExpectExtends(now["layers"][0], old["layers"][0]);
  EXPECT_EQ(now["total"]["float_bytes"], 4 * (224 + 296 + 36 + 156 + 130));

  const json exact =
      json::parse(Text(std::string(kQuantize) +
                       "--data images.npy --format json --min-sqnr 300"));
  EXPECT_EQ(exact["total"]["output_sqnr_db"], "inf");
}

TEST_F(QuantizeCommandTest, AFailedRunLeavesTheOldFile) {
  std::ofstream(folder() / "int8.onnx") << "old";
  const std::string quantize = kQuantize;
  Ramp("photos/a.png", 30, 30, 3);
  std::ofstream(folder() / "photos/cut.png")
      << Contents("photos/a.png").substr(0, 60);
  ExpectRefusal(quantize + "--data photos", "cannot decode photos/cut.png");
  ExpectRefusal(quantize + "--data photos/more", "no JPEG, PNG or .npy sample");
  ExpectRefusal(quantize + "--data absent", "cannot read absent");
  ExpectRefusal(quantize + "--data small.onnx", "must be a folder");
  ExpectRefusal(quantize + "--data photos --std 1,0,1", "must be positive");
  ExpectRefusal(quantize + "--data photos --mean 1,2", "mean has 2 values");
  ExpectRefusal(quantize + "--data photos --mean x", "must be numbers");
  ExpectRefusal(quantize + "--data photos --resize 4", "resize is 4");
  ExpectRefusal(quantize + "--data images.npy --report int8.onnx",
                "not a model");
  ExpectRefusal("quantize small.onnx --data images.npy -o ./small.onnx",
                "file of the float model");
  Write("flat.npy", {1, 2}, {1, 2});
  ExpectRefusal(quantize + "--data flat.npy", "batch x 3 x 9 x 8");
  EXPECT_EQ(Contents("int8.onnx"), "old");
}

}  // namespace
}  // namespace strider::test
