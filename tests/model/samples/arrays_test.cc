#include "absl/strings/str_join.h"
#include "tests/model/samples/sample_files_test.h"

namespace strider::model {
namespace {

using test::Fails;
using testing::Each;
using testing::ElementsAre;
using testing::HasSubstr;

class ArraysTest : public SampleFilesTest {
 protected:
  // Each sample as "1x2: 0 1; scalar: 7".
  static std::vector<std::string> Read(const std::string& path,
                                       const std::vector<Value>& inputs) {
    const auto files = OpenSamples({path}, Taking(inputs));
    if (!files.ok()) return {files.status().ToString()};
    const auto show = [](std::string* out, const Tensor& tensor) {
      absl::StrAppend(out, tensor.shape().ToString(), ": ",
                      absl::StrJoin(tensor.elements<float>(), " "),
                      absl::StrJoin(tensor.elements<int64_t>(), " "));
    };
    std::vector<std::string> samples(files->samples.count);
    for (int i = 0; i < std::ssize(samples); ++i) {
      samples[i] = absl::StrJoin(files->samples.read(i).value(), "; ", show);
    }
    return samples;
  }

  const Value x_ = Declared("x", {kOpenAxis, 3});
  const Value ids_ = Declared("ids", {kOpenAxis, kOpenAxis}, DType::kInt64);
};

TEST_F(ArraysTest, AFileIsABatchOrOneSample) {
  WriteRamp("data/a.npy", {2, 2});
  WriteRamp("data/b.npy", {0, 2});
  WriteRamp("data/c.NPY", {2}, 4);
  WriteRamp("data/more/d.npy", {1, 1, 2}, 6);
  EXPECT_THAT(Read(Path("data"), {Declared("x", {1, 2})}),
              ElementsAre("1x2: 0 1", "1x2: 2 3", "1x2: 4 5", "1x2: 6 7"));
}

TEST_F(ArraysTest, RowsAreReadInAnyOrderOfBytesAndAxes) {
  for (const std::string name : {"float64_big_fortran", "float32_big"}) {
    const std::string path = "tests/npy/data/" + name + ".npy";
    ASSERT_OK_AND_ASSIGN(
        const SampleFiles files,
        OpenSamples({path}, Taking({Declared("x", {1, 3, 4})})));
    const Tensor whole = ReadNpy(path).value();
    EXPECT_EQ(files.samples.read(1).value()[0].elements<float>(),
              whole.elements<float>().last(12));
  }
}

TEST_F(ArraysTest, SizesVaryOnlyWhereAxesAreOpen) {
  WriteRamp("data/a.npy", {1, 1, 2});
  WriteRamp("data/b.npy", {1, 1, 3});
  EXPECT_THAT(Read(Path("data"), {Declared("x", {1, 1, kOpenAxis})}),
              ElementsAre("1x1x2: 0 1", "1x1x3: 0 1 2"));
  EXPECT_TRUE(
      Fails(OpenSamples({Path("data")}, Taking({Declared("x", {1, 1, 2})})),
            "b.npy", "is 1x1x3 but the model takes 1 x 1 x 2"));
}

TEST_F(ArraysTest, AnInputWithoutABatchAxisIsNotTakenApart) {
  EXPECT_THAT(Read(WriteRamp("a.npy", {2, 2}), {Declared("x", {2, 2})}),
              ElementsAre("2x2: 0 1 2 3"));
  EXPECT_THAT(Read(Path("a.npy"), {Declared("x", {kOpenAxis})}),
              ElementsAre("2: 0 1", "2: 2 3"));
  EXPECT_THAT(Read(WriteRamp("b.npy", {2}), {Declared("x", {kOpenAxis})}),
              ElementsAre("2: 0 1"));
  EXPECT_THAT(Read(Path("b.npy"), {Declared("x", {})}),
              ElementsAre("scalar: 0", "scalar: 1"));
  // Any other number of rows is gathered into the fixed batches later.
  EXPECT_THAT(Read(WriteRamp("c.npy", {3, 1}), {Declared("x", {2, 1})}),
              ElementsAre("1x1: 0", "1x1: 1", "1x1: 2"));
}

TEST_F(ArraysTest, ArchivesGoByTheNamesOfInputs) {
  for (const char* name : {"batch.npz", "compressed.npz"}) {
    EXPECT_THAT(
        Read(Fixture(name), {x_, ids_}),
        ElementsAre("1x3: 0 1 2; 1x2: 0 10", "1x3: 3 4 5; 1x2: 20 30",
                    "1x3: 6 7 8; 1x2: 40 50", "1x3: 9 10 11; 1x2: 60 70"));
  }
  EXPECT_THAT(Read(Fixture("single.npz"), {ids_, x_}),
              ElementsAre("1x2: 20 30; 1x3: 3 4 5"));
  EXPECT_THAT(Read(Fixture("single.npz"), {x_}), ElementsAre("1x3: 3 4 5"));
  EXPECT_EQ(Read(Fixture("unnamed.npz"), {x_}).back(), "1x3: 9 10 11");
}

TEST_F(ArraysTest, ScalarsAreSharedOrListed) {
  const std::string path = Fixture("scalars.npz");
  const Value rate = Declared("rate", {}, DType::kInt64);
  const Value state = Declared("state", {2, 3});
  EXPECT_EQ(Read(path, {x_, rate}).back(), "1x3: 9 10 11; scalar: 16000");
  EXPECT_EQ(Read(path, {x_, Declared("gain", {}), state}).back(),
            "1x3: 9 10 11; scalar: 3; 2x3: 0 1 2 3 4 5");
  EXPECT_THAT(Read(path, {x_, state}),
              ElementsAre("4x3: 0 1 2 3 4 5 6 7 8 9 10 11; 2x3: 0 1 2 3 4 5"));
}

TEST_F(ArraysTest, RowsOfAnArchiveComeInAnyOrder) {
  ASSERT_OK_AND_ASSIGN(
      const SampleFiles bytes,
      OpenSamples({Fixture("long.npz"), Fixture("long.npz")},
                  Taking({Declared("x", {1, 40000}, DType::kUInt8)})));
  for (const int i : {3, 1, 1, 4, 7, 0, 9}) {
    EXPECT_THAT(bytes.samples.read(i).value()[0].elements<uint8_t>(),
                Each(i % 5));
  }
  EXPECT_TRUE(Fails(bytes.samples.read(10), "must be from 0 to 9"));
  ASSERT_OK_AND_ASSIGN(const SampleFiles stored,
                       OpenSamples({Fixture("batch.npz")}, Taking({x_})));
  for (const int i : {3, 1, 1, 2, 0}) {
    EXPECT_EQ(stored.samples.read(i).value()[0].data<float>()[0], 3 * i);
  }
}

TEST_F(ArraysTest, SeveralInputsNeedArchives) {
  const Model model = Taking({x_, ids_});
  EXPECT_TRUE(Fails(OpenSamples({WriteRamp("data/x.npy", {3})}, model), "x.npy",
                    "an array for each input (x, ids)"));
  EXPECT_TRUE(Fails(OpenSamples({Path("data")}, model), "no sample in"));
  Write("data/a.npz", Contents(Fixture("single.npz")));
  ASSERT_OK_AND_ASSIGN(const SampleFiles files,
                       OpenSamples({Path("data")}, model, {.bgr = true}));
  EXPECT_THAT(files.notices, ElementsAre(HasSubstr("used as they are"),
                                         HasSubstr("Skipped 1 file")));
}

TEST_F(ArraysTest, AnArchiveThatDoesNotSuitIsNamed) {
  const auto open = [](const char* name, const std::vector<Value>& inputs) {
    return OpenSamples({Fixture(name)}, Taking(inputs));
  };
  EXPECT_TRUE(Fails(open("unnamed.npz", {x_, ids_}), "unnamed.npz",
                    "the input 'x', but arr_0"));
  EXPECT_TRUE(Fails(open("batch.npz", {x_, Declared("ids", {1, 2})}),
                    "batch.npz holds int64", "float32 for 'ids'"));
  EXPECT_TRUE(Fails(open("batch.npz", {Declared("names", {2})}), "'names' in",
                    "batch.npz", "<U1"));
  EXPECT_TRUE(
      Fails(open("scalars.npz", {Declared("x", {3}), Declared("state", {3})}),
            "2 samples for 'state' but 4"));
}

TEST_F(ArraysTest, ADamagedArchiveIsNamed) {
  const Model model =
      Taking({Declared("x", {3}), Declared("ids", {2}, DType::kInt64)});
  const std::string good = Contents(Fixture("compressed.npz"));
  EXPECT_TRUE(Fails(OpenSamples({Write("cut.npz", good.substr(0, 200))}, model),
                    "cut.npz", "truncated"));
  std::string bad = good;
  bad[100] ^= 1;
  EXPECT_TRUE(Fails(OpenSamples({Write("bad.npz", bad)}, model), "'ids' in",
                    "bad.npz", "damaged"));

  // Only the checksum can tell this.
  bad = Contents(Fixture("single.npz"));
  bad[bad.find("\x93NUMPY") + 128] ^= 1;
  ASSERT_OK_AND_ASSIGN(const SampleFiles files,
                       OpenSamples({Write("bit.npz", bad)}, model));
  EXPECT_TRUE(Fails(files.samples.read(0), "bit.npz", "damaged"));

  // The rows must not run on into the next array.
  bad = Contents(Fixture("batch.npz"));
  bad[bad.find("(4, 2)") + 1] = '9';
  bad[bad.find("(4, 3)") + 1] = '9';
  EXPECT_TRUE(Fails(OpenSamples({Write("rows.npz", bad)}, model), "rows.npz",
                    "truncated"));
}

}  // namespace
}  // namespace strider::model
