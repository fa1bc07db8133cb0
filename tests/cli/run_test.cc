// What `strider run` takes and says beyond .npy files.

#include <cmath>
#include <filesystem>
#include <fstream>
#include <string>
#include <utility>
#include <vector>

#include "strider/core/io/npz.h"
#include "strider/core/io/npz_writer.h"
#include "tests/cli/model_commands_test.h"

namespace strider::test {
namespace {

using testing::ElementsAre;
using testing::FloatNear;
using testing::HasSubstr;
using testing::Pointwise;

// pair.onnx takes b and a, and gives y = b - a and x = b a.
class RunCommandTest : public ModelCommandsTest {
 protected:
  void SetUp() override {
    ModelCommandsTest::SetUp();
    for (const char* name : {"model/samples/data", "model/quantized"}) {
      const auto target = std::filesystem::absolute("tests") / name;
      std::filesystem::create_symlink(
          target,
          folder() / (target.filename() == "data" ? "images" : "quantized"));
    }
    Write("b.npy", {10, 20, 30, 40}, {2, 2});
    Write("a.npy", {1, 2, 3, 4}, {2, 2});
  }

  void Archive(const char* name,
               const std::vector<std::pair<const char*, const char*>>& files) {
    std::vector<Tensor> tensors;
    std::vector<internal::NamedArray> arrays;
    arrays.reserve(files.size());
    for (const auto& [key, file] : files)
      arrays.push_back(
          {key, tensors.emplace_back(ReadNpy(folder() / file).value())});
    ASSERT_OK(WriteNpz(folder() / name, arrays));
  }

  const std::string pair = "run data/pair.onnx -i b.npy a.npy ";
};

TEST_F(RunCommandTest, ArchivesGoByNameOrElseByPosition) {
  Archive("named.npz", {{"a", "a.npy"}, {"other", "a.npy"}, {"b", "b.npy"}});
  Archive("unnamed.npz", {{"arr_0", "b.npy"}, {"arr_1", "a.npy"}});
  for (const std::string name : {"named.npz", "unnamed.npz"}) {
    Text("run data/pair.onnx -o out.NPZ -i " + name);
    EXPECT_THAT(internal::ReadNpzNames(folder() / "out.NPZ").value(),
                ElementsAre("y", "x"));
    const Tensor y =
        internal::NpzArray::Open(folder() / "out.NPZ", "y")->Read().value();
    EXPECT_THAT(y.elements<float>(), ElementsAre(9, 18, 27, 36));
  }
  Archive("half.npz", {{"b", "b.npy"}});
  ExpectRefusal("run data/pair.onnx -o o.npz -i half.npz", "the input 'a'");
  ExpectRefusal("run data/pair.onnx -o o.npz -i half.npz a.npy",
                "its only one");
  ExpectRefusal(pair + "--expect half.npz", "(y, x), but b");
  ExpectRefusal("run data/pair.onnx -i named.npz -o named.npz",
                "an input's file");
}

TEST_F(RunCommandTest, ComparesWithAReference) {
  Write("y.npy", {9, 18, 27, 36}, {2, 2});
  Write("x.npy", {20, 80, 180, 320}, {2, 2});
  const auto [code, out, err] =
      Shell("./strider " + pair + "--expect y.npy x.npy");
  EXPECT_EQ(code, 1);
  EXPECT_EQ(out,
            "output 'y': relative L2 error 0\n"
            "output 'x': relative L2 error 0.5\n");
  EXPECT_EQ(err,
            "strider: output 'x' has an error of 0.5, above the tolerance of "
            "0.0001\n");
  EXPECT_EQ(Text(pair + "--expect y.npy x.npy --tolerance 0.5"), out);
  Archive("some.npz", {{"y", "y.npy"}});
  EXPECT_THAT(Text(pair + "--expect some.npz"), HasSubstr("'x': no reference"));

  for (const float value : {0.0F, NAN, INFINITY}) {
    Write("x.npy", std::vector(4, value), {2, 2});
    EXPECT_THAT(
        Shell("./strider " + pair + "--expect y.npy x.npy --tolerance 9").err,
        HasSubstr("an error of inf"));
  }
  Write("x.npy", {10, 40, 90, 160}, {4});
  ExpectRefusal(pair + "--expect y.npy x.npy", "'x' is 2x2 but --expect has 4");
  ExpectRefusal(pair + "--expect y.npy", "one for each output");
  ExpectRefusal(pair + "--expect y.npy x.npy -o p.npy x.npy",
                "an input's file");
  ExpectRefusal(pair + "--top 1 --tolerance 1", "needs --expect");
  ExpectRefusal(pair, "--output or --top", 2);
}

TEST_F(RunCommandTest, RanksClasses) {
  Write("b.npy", {1, 3, 0.25F, 0.75F}, {2, 2});
  Write("a.npy", {0, 0, 0, 0}, {2, 2});
  std::ofstream(folder() / "names.txt") << "\xef\xbb\xbf"
                                           "cat\r\n\r\ndog, big\r\n";
  EXPECT_EQ(Text(pair + "--classes names.txt"),
            "sample 0\n"
            "  class       score  probability  name\n"
            "      1           3       88.08%  dog, big\n"
            "      0           1       11.92%  cat\n"
            "sample 1\n"
            "  class       score  probability  name\n"
            "      1        0.75       75.00%  dog, big\n"
            "      0        0.25       25.00%  cat\n");
  EXPECT_THAT(Text(pair + "--top 1"), testing::Not(HasSubstr("11.92")));
  std::ofstream(folder() / "names.txt") << "cat\n";
  ExpectRefusal(pair + "--classes names.txt",
                "1 classes but the model scores 2");
  ExpectRefusal(pair + "--top 0", "--top is 0");
  Write("image.npy", std::vector<float>(8), {1, 2, 2, 2});
  ExpectRefusal("run max_pool_3x3 -i image.npy --top 1", "samples x classes");
}

TEST_F(RunCommandTest, TakesImages) {
  const std::string run = "run quantized/float.onnx --std 1 ";
  Text(run + "-i images/rgb.png -o one.npy");
  Text(run + "-i images/tall.png -o two.npy");
  const std::string text =
      Text(run + "-i images/rgb.png images/tall.png -o both.npy --top 1");
  EXPECT_THAT(text,
              testing::ContainsRegex("^images/rgb.png\n.*\nimages/tall.png\n"));
  std::vector<float> expected = Values("one.npy");
  EXPECT_NE(expected, Values("two.npy"));
  for (const float score : Values("two.npy")) expected.push_back(score);
  EXPECT_EQ(Values("both.npy"), expected);
  EXPECT_THAT(
      Shell("./strider run quantized/float.onnx -i images/rgb.jpg --top 1").err,
      HasSubstr("as for ImageNet"));

  // At one pixel a pool changes nothing, so this shows the flags' effect.
  const std::string pool = "run max_pool_3x3 -i images/rgb.png --fit stretch ";
  Text(pool + "--size 1x1 --std 1 -o rgb.npy");
  Text(pool + "--size 1 --std 1 --mean 0,0,1 -o less_blue.npy");
  const std::vector<float> rgb = Values("rgb.npy");
  EXPECT_THAT(absl::MakeConstSpan(Values("less_blue.npy")).first(2),
              Pointwise(FloatNear(0), absl::MakeConstSpan(rgb).first(2)));
  EXPECT_NE(Values("less_blue.npy")[2], rgb[2]);
  Text(pool + "--size 5x7 --std 1 -o sized.npy");
  EXPECT_EQ(ReadNpy(folder() / "sized.npy")->shape(), Shape({1, 3, 5, 7}));

  ExpectRefusal(run + "-i images/rgb.png --size 5x7 --top 1", "is 1x3x5x7");
  ExpectRefusal(run + "-i images/rgb.png --size 1x2x3 --top 1", "like 480x640");
  ExpectRefusal(run + "-i missing.jpg --top 1", "missing.jpg");
  ExpectRefusal(run + "-i images/rgb.png -o cat.JPG", "not an image");
  ExpectRefusal(pair + "--bgr --top 1", "are for images");
}

}  // namespace
}  // namespace strider::test
