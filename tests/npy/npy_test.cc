#include "strider/core/npy.h"

#include <unistd.h>

#include <cmath>
#include <fstream>
#include <numeric>
#include <sstream>
#include <string>
#include <vector>

#include "strider/core/io/float16.h"
#include "strider/core/io/npy_float16.h"
#include "strider/tests/support/status_matchers.h"

namespace strider {
namespace {

using test::Fails;

std::string Fixture(const std::string& name) {
  return "tests/npy/data/" + name + ".npy";
}

std::string Scratch() { return testing::TempDir() + "/scratch.npy"; }

std::string Contents(const std::string& path) {
  std::ostringstream contents;
  contents << std::ifstream(path, std::ios::binary).rdbuf();
  return contents.str();
}

absl::StatusOr<Tensor> ReadBytes(const std::string& bytes) {
  std::ofstream(Scratch(), std::ios::binary) << bytes;
  return ReadNpy(Scratch());
}

std::string WithHeader(const std::string& text) {
  return std::string("\x93NUMPY\x01\x00", 8) + static_cast<char>(text.size()) +
         '\0' + text;
}

std::string WithShape(const std::string& shape) {
  return WithHeader(
      "{'descr': '<f4', 'fortran_order': False, 'shape': " + shape + "}");
}

template <typename T>
std::vector<T> Values(const Tensor& tensor) {
  return {tensor.elements<T>().begin(), tensor.elements<T>().end()};
}

template <typename T>
std::vector<T> Ramp(int64_t size) {
  std::vector<T> ramp(size);
  std::iota(ramp.begin(), ramp.end(), 0);
  return ramp;
}

template <typename T>
void ExpectRamp(const std::string& name, const Shape& shape) {
  ASSERT_OK_AND_ASSIGN(const Tensor tensor, ReadNpy(Fixture(name)));
  EXPECT_EQ(tensor.shape(), shape) << name;
  EXPECT_EQ(Values<T>(tensor), Ramp<T>(shape.num_elements())) << name;
}

TEST(ReadNpyTest, ReadsFloatsHoweverTheyAreStored) {
  std::vector<float> expected = Ramp<float>(24);
  for (float& value : expected) value = (value - 5) / 4;
  for (const char* name :
       {"float16", "float32", "float64", "float16_big", "float32_big",
        "float64_big_fortran", "version2", "version3"}) {
    ASSERT_OK_AND_ASSIGN(const Tensor tensor, ReadNpy(Fixture(name)));
    EXPECT_EQ(tensor.shape(), Shape({2, 3, 4})) << name;
    EXPECT_EQ(Values<float>(tensor), expected) << name;
  }
}

TEST(ReadNpyTest, KeepsIntegerTypes) {
  ExpectRamp<uint8_t>("uint8", {2, 3, 4});
  ExpectRamp<int8_t>("int8", {2, 3, 4});
  ExpectRamp<int32_t>("int32_big", {2, 3, 4});
  ExpectRamp<int64_t>("int64", {2, 3, 4});
}

TEST(ReadNpyTest, UndoesFortranOrder) {
  ExpectRamp<uint8_t>("fortran_rank2", {4, 6});
  ExpectRamp<uint8_t>("fortran_rank5", {2, 3, 4, 5, 2});
}

TEST(ReadNpyTest, ConvertsTheEdgesOfEachFloatType) {
  ASSERT_OK_AND_ASSIGN(const Tensor tensor, ReadNpy(Fixture("float16_edges")));
  std::vector<float> halves = Values<float>(tensor);
  EXPECT_TRUE(std::signbit(halves.at(1)));
  EXPECT_TRUE(std::isnan(halves.back()));
  halves.pop_back();
  EXPECT_EQ(halves, std::vector<float>({0, 0, 0x1p-24F, -1023 * 0x1p-24F,
                                        0x1p-14F, 65504, -INFINITY}));
  ASSERT_OK_AND_ASSIGN(const Tensor doubles, ReadNpy(Fixture("float64_edges")));
  EXPECT_EQ(Values<float>(doubles),
            std::vector<float>({0.1F, INFINITY, -INFINITY, 0}));
}

TEST(ReadNpyTest, ReadsScalarsAndEmptyArrays) {
  ASSERT_OK_AND_ASSIGN(const Tensor scalar, ReadNpy(Fixture("scalar")));
  EXPECT_EQ(scalar.shape(), Shape());
  EXPECT_EQ(Values<float>(scalar), std::vector<float>({1.5F}));
  ExpectRamp<float>("empty", {2, 0, 3});
}

TEST(ReadNpyTest, ReadsOtherWritersSpellings) {
  ASSERT_OK_AND_ASSIGN(
      const Tensor tensor,
      ReadBytes(
          WithHeader(
              R"({"shape":(1L,2L),"fortran_order" : False,"descr":"u1"})") +
          "ab"));
  EXPECT_EQ(tensor.shape(), Shape({1, 2}));
  EXPECT_EQ(Values<uint8_t>(tensor), std::vector<uint8_t>({'a', 'b'}));
}

TEST(ReadNpyTest, ReadsAPipe) {
  const std::string bytes = Contents(Fixture("vector"));
  int ends[2];
  ASSERT_EQ(pipe(ends), 0);
  ASSERT_EQ(write(ends[1], bytes.data(), bytes.size()), std::ssize(bytes));
  close(ends[1]);
  ASSERT_OK_AND_ASSIGN(const Tensor tensor,
                       ReadNpy("/dev/fd/" + std::to_string(ends[0])));
  close(ends[0]);
  EXPECT_EQ(Values<float>(tensor), std::vector<float>({-1, 3}));
}

TEST(ReadNpyTest, SaysWhatAFileIsInstead) {
  EXPECT_TRUE(Fails(ReadNpy(Fixture("object")), "object.npy", "objects"));
  EXPECT_TRUE(Fails(ReadNpy(Fixture("structured")), "structured array"));
  EXPECT_TRUE(Fails(ReadNpy(Fixture("complex")), "'<c8'", "float32"));
  EXPECT_TRUE(Fails(ReadNpy("tests/npy/data/archive.npz"), "numpy.save"));
  EXPECT_TRUE(Fails(ReadNpy(Fixture("absent")), "absent.npy", "No such file"));
  EXPECT_TRUE(Fails(ReadNpy("tests/npy/data"), "directory"));
  EXPECT_TRUE(Fails(ReadBytes("1.0,2.0,3.0\n"), "not a .npy file"));
}

TEST(ReadNpyTest, RefusesEveryTruncationAndASecondArray) {
  const std::string bytes = Contents(Fixture("vector"));
  for (size_t size = 0; size < bytes.size(); ++size) {
    EXPECT_TRUE(Fails(ReadBytes(bytes.substr(0, size)), "truncated")) << size;
  }
  EXPECT_TRUE(Fails(ReadBytes(bytes + bytes), "more data follows"));
}

TEST(ReadNpyTest, RefusesFalseHeaders) {
  EXPECT_TRUE(Fails(ReadBytes(WithShape("(1000000, 1000000)")), "truncated",
                    "4000000000000 bytes"));
  EXPECT_TRUE(Fails(ReadBytes(WithShape("(4294967296, 4294967296)")), "2^56"));
  EXPECT_TRUE(Fails(ReadBytes(WithShape("(99999999999999999999,)")), "64-bit"));
  EXPECT_TRUE(Fails(ReadBytes(WithShape("(-1,)")), "negative"));
  EXPECT_TRUE(Fails(ReadBytes(WithShape("(1,")), "header must give"));
  EXPECT_TRUE(Fails(ReadBytes(WithHeader("")), "header must give"));
  EXPECT_TRUE(Fails(ReadBytes("\x93NUMPY\x04\x01.."), "version is 4"));
  EXPECT_TRUE(Fails(ReadBytes("\x93NUMPY\x02\x01\xff\xff\xff\xff"), "limit"));
}

TEST(WriteNpyTest, WritesWhatNumPyWrites) {
  for (const char* name :
       {"float32", "uint8", "int8", "int64", "scalar", "vector", "empty"}) {
    ASSERT_OK_AND_ASSIGN(const Tensor tensor, ReadNpy(Fixture(name)));
    ASSERT_OK(WriteNpy(Scratch(), tensor));
    EXPECT_EQ(Contents(Scratch()), Contents(Fixture(name))) << name;
  }
}

TEST(WriteNpyTest, BooleansBecomeZeroOrOne) {
  const std::string header =
      "{'descr': '|b1', 'fortran_order': False, 'shape': (3,), }";
  ASSERT_OK_AND_ASSIGN(
      const Tensor tensor,
      ReadBytes(WithHeader(header) + std::string("\2\0\1", 3)));
  EXPECT_EQ(tensor.dtype(), DType::kBool);
  ASSERT_OK(WriteNpy(Scratch(), tensor));
  EXPECT_THAT(Contents(Scratch()),
              testing::AllOf(testing::HasSubstr(header),
                             testing::EndsWith(std::string("\n\1\0\1", 4))));
}

TEST(WriteNpyTest, WritesFloat16AsNumPyDoes) {
  for (const char* name : {"float16", "float16_edges"}) {
    ASSERT_OK_AND_ASSIGN(const Tensor tensor, ReadNpy(Fixture(name)));
    ASSERT_OK(internal::WriteNpyAsFloat16(Scratch(), tensor));
    EXPECT_EQ(Contents(Scratch()), Contents(Fixture(name))) << name;
  }
  const std::vector<float> ramp = Ramp<float>(10000);
  ASSERT_OK(internal::WriteNpyAsFloat16(Scratch(), {ramp.data(), {10000}}));
  EXPECT_EQ(Values<float>(ReadNpy(Scratch()).value()).back(), 10000);
}

TEST(Float16Test, RoundsToTheNearestAndTiesToEven) {
  for (int half = 0; half < 0x7C00; ++half) {
    const float low = HalfToFloat(half);
    const float tie =
        (low + (half == 0x7BFF ? 65536 : HalfToFloat(half + 1))) / 2;
    ASSERT_EQ(FloatToHalf(-low), half | 0x8000);
    ASSERT_EQ(FloatToHalf(std::nextafter(tie, 0.F)), half);
    ASSERT_EQ(FloatToHalf(tie), half + half % 2);
    ASSERT_EQ(FloatToHalf(std::nextafter(tie, INFINITY)), half + 1);
  }
  EXPECT_EQ(FloatToHalf(1e30F), 0x7C00);
}

TEST(WriteNpyTest, WritesChannelsLastInLogicalOrder) {
  const Shape shape = {2, 3, 70, 90};
  const std::vector<int32_t> ramp = Ramp<int32_t>(shape.num_elements());
  ASSERT_OK_AND_ASSIGN(
      const Tensor source,
      Tensor::CopyOf({ramp.data(), shape}, Layout::kChannelsLast));
  ASSERT_OK(WriteNpy(Scratch(), source));
  ASSERT_OK_AND_ASSIGN(const Tensor tensor, ReadNpy(Scratch()));
  EXPECT_EQ(tensor.shape(), shape);
  EXPECT_EQ(Values<int32_t>(tensor), ramp);
}

TEST(WriteNpyTest, AnErrorLeavesTheOldFile) {
  std::ofstream(Scratch()) << "old";
  EXPECT_TRUE(Fails(WriteNpy(Scratch(), {nullptr, DType::kInt8, {2}}), "null"));
  const float value = 1;
  EXPECT_TRUE(Fails(
      WriteNpy(Scratch(), {&value, Shape(std::vector<int64_t>(65, 1))}), "65"));
  EXPECT_EQ(Contents(Scratch()), "old");
  EXPECT_TRUE(Fails(WriteNpy("absent/x.npy", {&value, {1}}), "absent/x.npy"));
}

}  // namespace
}  // namespace strider
