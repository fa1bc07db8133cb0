#include "absl/strings/str_split.h"
#include "strider/core/io/npz.h"
#include "tests/model/samples/sample_files_test.h"

namespace strider::model {
namespace {

using test::Fails;
using testing::ElementsAre;
using testing::HasSubstr;

class ImagesTest : public SampleFilesTest {
 protected:
  static absl::StatusOr<Tensor> Read(const std::string& path,
                                     const Value& input,
                                     const ImageOptions& options = {}) {
    STRIDER_ASSIGN_OR_RETURN(const SampleFiles files,
                             OpenSamples({path}, Taking({input}), options));
    STRIDER_ASSIGN_OR_RETURN(std::vector<Tensor> sample, files.samples.read(0));
    return std::move(sample[0]);
  }

  static Value Bytes(const std::vector<int64_t>& sizes) {
    return Declared("x", sizes, DType::kUInt8);
  }

  // HxWx3, at the file's own size.
  static absl::StatusOr<Tensor> Decode(const std::string& path) {
    return Read(path, Bytes({kOpenAxis, kOpenAxis, 3}));
  }

  static std::vector<std::string> Names(const char* archive) {
    return internal::ReadNpzNames(Fixture(archive)).value();
  }

  static Tensor Golden(const char* archive, const std::string& name) {
    return internal::NpzArray::Open(Fixture(archive), name)->Read().value();
  }

  static void ExpectWithinOneLevel(const Tensor& image, const Tensor& golden) {
    ASSERT_EQ(image.shape(), golden.shape());
    for (int64_t i = 0; i < golden.shape().num_elements(); ++i) {
      ASSERT_NEAR(image.data<uint8_t>()[i], golden.data<uint8_t>()[i], 1) << i;
    }
  }
};

TEST_F(ImagesTest, EachFormatAndOrientationIsReadAsByPillow) {
  const std::vector<std::string> names = Names("decoded.npz");
  ASSERT_THAT(names, testing::Contains("exif6.jpg"));
  for (const std::string& name : names) {
    SCOPED_TRACE(name);
    // Its first bytes tell, whatever it is called.
    ASSERT_OK_AND_ASSIGN(const Tensor image,
                         Decode(Write("image", Contents(Fixture(name)))));
    ExpectWithinOneLevel(image, Golden("decoded.npz", name));
  }
}

TEST_F(ImagesTest, EachFitAgreesWithTorchvision) {
  const std::vector<std::string> names = Names("fitted.npz");
  ASSERT_THAT(names, testing::Contains("wide.png crop 8"));
  for (const std::string& name : names) {
    SCOPED_TRACE(name);
    const std::vector<std::string> words = absl::StrSplit(name, ' ');
    const std::string& how = words[1];
    const Tensor golden = Golden("fitted.npz", name);
    const Shape& size = golden.shape();
    ImageOptions options;
    if (words[2] != "0") options.resize = std::stoi(words[2]);
    if (how == "letterbox") options.fit = ImageFit::kLetterbox;
    if (how == "stretch" || how == "grey") options.fit = ImageFit::kStretch;
    const Value input = how == "open" ? Bytes({kOpenAxis, kOpenAxis, 3})
                                      : Bytes({size[0], size[1], size[2]});
    ASSERT_OK_AND_ASSIGN(const Tensor image,
                         Read(Fixture(words[0]), input, options));
    ExpectWithinOneLevel(image, golden);
  }
}

TEST_F(ImagesTest, FloatsAreNormalizedInEitherOrderOfAxesAndColours) {
  const Tensor levels = Golden("decoded.npz", "rgb.png");
  for (const bool bgr : {false, true}) {
    const ImageOptions options = {.mean = {0, 0.1F, 0.2F},
                                  .std = {0.5F},
                                  .fit = ImageFit::kStretch,
                                  .bgr = bgr};
    const std::string path = Fixture("rgb.png");
    ASSERT_OK_AND_ASSIGN(const Tensor planes,
                         Read(path, Declared("x", {4, 3, 7, 10}), options));
    ASSERT_OK_AND_ASSIGN(const Tensor pixels,
                         Read(path, Declared("x", {1, 7, 10, 3}), options));
    ASSERT_EQ(planes.shape(), (Shape{1, 3, 7, 10}));
    ASSERT_EQ(pixels.shape(), (Shape{1, 7, 10, 3}));
    for (int i = 0; i < 3 * 70; ++i) {
      const int colour = bgr ? 2 - i % 3 : i % 3;
      const double level = levels.data<uint8_t>()[i - i % 3 + colour];
      ASSERT_NEAR(pixels.data<float>()[i], (level / 255 - 0.1 * colour) * 2,
                  1e-6);
      ASSERT_EQ(planes.data<float>()[i % 3 * 70 + i / 3],
                pixels.data<float>()[i]);
    }
  }
}

TEST_F(ImagesTest, OpenSidesFollowEachImage) {
  const auto shapes = [](const std::vector<int64_t>& sizes,
                         const ImageOptions& options = {}) {
    const Samples samples =
        OpenSamples({Fixture("wide.png"), Fixture("tall.png")},
                    Taking({Declared("x", sizes)}), options)
            .value()
            .samples;
    return samples.read(0).value()[0].shape().ToString() + " " +
           samples.read(1).value()[0].shape().ToString();
  };
  const std::vector<int64_t> open = {kOpenAxis, 3, kOpenAxis, kOpenAxis};
  EXPECT_EQ(shapes(open), "1x3x23x41 1x3x9x5");
  EXPECT_EQ(shapes(open, {.shape = Shape{8, 3, 4, 6}}), "1x3x4x6 1x3x4x6");
  EXPECT_EQ(shapes({1, 1, 48, kOpenAxis}), "1x1x48x86 1x1x48x27");
  EXPECT_EQ(shapes({1, kOpenAxis, 10, 3}), "1x6x10x3 1x18x10x3");
  // The crop is wider than `resize` would leave the tall one.
  EXPECT_EQ(shapes({1, 3, 4, 40}, {.resize = 4}), "1x3x4x40 1x3x4x40");
}

TEST_F(ImagesTest, ChoicesMadeForTheUserAreTold) {
  Write("data/a.png", Contents(Fixture("rgb.png")));
  Write("data/._a.png", "left by macOS");
  Write("data/cars.txt", "BMW, Audi, Fiat and Volvo");
  WriteRamp("data/table.npy", {1, 2});
  ASSERT_OK_AND_ASSIGN(
      const SampleFiles files,
      OpenSamples({Path("data")},
                  Taking({Declared("x", {1, 3, kOpenAxis, kOpenAxis})})));
  EXPECT_EQ(files.samples.count, 1);
  EXPECT_THAT(files.notices,
              ElementsAre(HasSubstr("mean 0.485,0.456,0.406"),
                          HasSubstr("own sizes"), HasSubstr("Skipped 3")));
}

TEST_F(ImagesTest, OptionsThatCannotBeServedAreRefused) {
  const std::string path = Fixture("rgb.png");
  const Value fixed = Bytes({1, 3, 8, 8});
  const Value open = Bytes({1, 3, 8, kOpenAxis});
  EXPECT_TRUE(Fails(Read(path, fixed, {.mean = {0.5F}}), "takes uint8"));
  EXPECT_TRUE(Fails(Read(path, fixed, {.resize = 7}), "resize is 7"));
  EXPECT_TRUE(Fails(Read(path, fixed, {.resize = 9, .fit = ImageFit::kStretch}),
                    "resize is 9"));
  EXPECT_TRUE(Fails(Read(path, open, {.resize = 9}), "resize is 9"));
  EXPECT_TRUE(
      Fails(Read(path, open, {.fit = ImageFit::kLetterbox}), "no size to fit"));
  EXPECT_TRUE(Fails(Read(path, fixed, {.shape = Shape{1, 3, 9, 9}}), "9x9"));
  EXPECT_TRUE(Fails(Read(path, Bytes({1, 1, 8, 8}), {.bgr = true}), "bgr"));
  EXPECT_TRUE(Fails(Read(path, Bytes({1, kOpenAxis, 8, 8})), "1x?x8x8"));
  EXPECT_TRUE(Fails(Read(path, Declared("x", {1, 3, 8, 8}, DType::kInt64)),
                    "the input is int64"));
}

TEST_F(ImagesTest, ATruncatedFileIsAnErrorAndNothingIsPrinted) {
  testing::internal::CaptureStderr();
  for (const std::string name :
       {"rgb.jpg", "progressive.jpg", "rgb.png", "rgb.bmp", "lossy.webp",
        "rgb.tif", "rgba_lzw.tif"}) {
    const std::string whole = Contents(Fixture(name));
    for (size_t size = 20; size + 40 < whole.size(); size += 7) {
      EXPECT_TRUE(Fails(Decode(Write(name, whole.substr(0, size))),
                        "cannot decode " + Path(name), "truncated"))
          << size;
    }
  }
  EXPECT_EQ(testing::internal::GetCapturedStderr(), "");
}

TEST_F(ImagesTest, AnyChangedByteGivesAnImageOrAnErrorInSilence) {
  testing::internal::CaptureStderr();
  for (const std::string name : {"exif6.jpg", "turned.png", "palette.bmp",
                                 "turned.webp", "turned7.tif"}) {
    const std::string good = Contents(Fixture(name));
    int refused = 0;
    for (size_t i = 0; i < good.size(); ++i) {
      std::string bad = good;
      bad[i] ^= 0x41;
      const absl::StatusOr<Tensor> image =
          Read(Write(name, bad), Bytes({1, 3, 2, 2}));
      if (image.ok()) continue;
      ++refused;
      EXPECT_TRUE(Fails(image, "cannot decode " + Path(name) + ": "));
    }
    EXPECT_GT(refused, 10) << name;
  }
  EXPECT_EQ(testing::internal::GetCapturedStderr(), "");
}

TEST_F(ImagesTest, AFailedDownloadIsNotPassedOver) {
  EXPECT_TRUE(Fails(Decode(Write("a.JPG", "")), "a.JPG: it is empty"));
  Write("data/b.png", "<html>Not found</html>");
  EXPECT_TRUE(Fails(Decode(Path("data")), "b.png: it is not JPEG, PNG"));
}

TEST_F(ImagesTest, AHugeSizeIsRefusedFromTheHeader) {
  std::string jpeg = Contents(Fixture("rgb.jpg"));
  jpeg.replace(jpeg.find("\xFF\xC0") + 5, 4, "\xEA\x60\xEA\x60");
  std::string bmp = Contents(Fixture("rgb.bmp"));
  std::string tiff = Contents(Fixture("rgb.tif"));
  for (char* side : {&bmp[18], &bmp[22], &tiff[18], &tiff[30]}) {
    std::copy_n("\x60\xEA", 2, side);
  }
  for (const std::string& file : {jpeg, bmp, tiff}) {
    EXPECT_TRUE(Fails(Decode(Write("huge", file)), "60000 pixels wide"));
  }
}

}  // namespace
}  // namespace strider::model
