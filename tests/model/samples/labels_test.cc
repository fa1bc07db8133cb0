#include "absl/strings/str_join.h"
#include "tests/model/samples/sample_files_test.h"

namespace strider::model {
namespace {

using test::Fails;
using testing::Contains;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;

class LabelsTest : public SampleFilesTest {
 protected:
  LabelsTest() {
    WriteRamp("a.npy", {4}, 10);
    WriteRamp("more/b c.npy", {4}, 20);
  }

  // For a model that scores four classes.
  absl::StatusOr<LabelledFiles> Open(const std::string& labels,
                                     const std::string& classes = "") {
    return OpenLabelledSamples(
        labels, classes.empty() ? "" : Write("classes.txt", classes),
        Taking({Declared("x", {kOpenAxis, 4})}));
  }

  absl::StatusOr<LabelledFiles> Table(const std::string& text,
                                      const std::string& classes = "") {
    return Open(Write("labels.csv", text), classes);
  }

  // Each sample's first element and its class, as in "10:2 20:0".
  static std::string Pairs(const absl::StatusOr<LabelledFiles>& files) {
    if (!files.ok()) return files.status().ToString();
    EXPECT_EQ(std::ssize(files->labels), files->samples.count);
    std::vector<std::string> pairs(files->labels.size());
    for (int i = 0; i < std::ssize(pairs); ++i) {
      pairs[i] =
          absl::StrCat(files->samples.read(i).value()[0].data<float>()[0], ":",
                       files->labels[i]);
    }
    return absl::StrJoin(pairs, " ");
  }
};

TEST_F(LabelsTest, ATableIsReadAsPeopleSaveIt) {
  const std::string plain = "a.npy,2\nmore/b c.npy,0";
  std::string utf16 = "\xFF\xFE";
  for (const char c : plain) utf16 += {c, '\0'};
  for (const std::string& text : std::vector<std::string>{
           plain,
           utf16,
           "\uFEFFfile,label\r\na.npy,2\r\n\r\n,\r\nmore\\b c.npy,0\r\n",
           "Judged in May; 2 files\n\nLABEL;Path\n2;a.npy\n0;more/b c.npy\n",
           "a.npy\t2.0\t\nmore/b c.npy\t0.0\t\n",
           "a.npy   2\n# b.npy is blurred\n\"more/b c.npy\" 0\n",
           ",image,Class ID,width\n0,a.npy,2,640\n1,more/b c.npy,0,480\n",
           "# file,size,label\na.npy,1,2\nmore/b c.npy,1,0\n",
           "foto,klasse\n\"a.npy\", \"2\"\nfoto,klasse\nmore/b c.npy,0\n",
           Path("a.npy") + ",2\n" + Path("more/b c.npy") + ",0\n",
       }) {
    EXPECT_EQ(Pairs(Table(text)), "10:2 20:0") << text;
  }
}

TEST_F(LabelsTest, NamesAreLookedUpInTheClassesAsPeopleSaveThem) {
  for (const char* classes : {
           "cat\ndog\nb\u00E4r cub\nfox\n",
           "\uFEFFClass name\r\nCat\r\n\r\nDog\r\nB\u00E4r_cub\r\nFox",
           "# By size\n\"cat\",,\ndog,,\nb\xE4r cub,,\nfox,,\n",
           "0: cat\n1: dog\n2: b\u00E4r cub\n3: fox\n",
           "n00000001 cat\nn00000002 dog\nn00000003 cub, b\u00E4r cub\n",
       }) {
    EXPECT_EQ(Pairs(Table("a.npy,b\u00E4r cub\nmore/b c.npy,cat", classes)),
              "10:2 20:0")
        << classes;
  }
  const std::string rows = "a.npy,2\nmore/b c.npy,1";
  EXPECT_EQ(Pairs(Table(rows, "a\nb\nc\nd")), "10:2 20:1");
  EXPECT_EQ(Pairs(Table(rows, "1\n2\n3\n4")), "10:1 20:0");
  EXPECT_EQ(Pairs(Table("a.npy,A\nmore/b c.npy,a", "a\nb\nA\nB")), "10:2 20:0");
}

TEST_F(LabelsTest, AllSamplesOfAFileHaveItsClass) {
  WriteRamp("batch.npy", {2, 4});
  EXPECT_EQ(Pairs(Table("batch.npy,3\na.npy,1")), "0:3 4:3 10:1");
}

TEST_F(LabelsTest, ImagesAreFitted) {
  Write("cat.jpg", Contents(Fixture("rgb.jpg")));
  ASSERT_OK_AND_ASSIGN(
      const LabelledFiles files,
      OpenLabelledSamples(Write("labels.txt", "cat.jpg 281"), "",
                          Taking({Declared("x", {1, 3, kOpenAxis, kOpenAxis})}),
                          {.resize = 14}));
  EXPECT_THAT(files.labels, ElementsAre(281));
  EXPECT_EQ(files.samples.read(0).value()[0].shape(), (Shape{1, 3, 14, 20}));
}

TEST_F(LabelsTest, WhatIsWrongInATableIsNamed) {
  Write("a.gif", "GIF89a");
  EXPECT_TRUE(Fails(Open(Path("absent.csv")), "cannot read", "absent.csv"));
  EXPECT_TRUE(Fails(Table("PK\3\4"), "save it as CSV"));
  EXPECT_TRUE(
      Fails(Table("id,label\na,1"), "has no row of a class and a file"));
  EXPECT_TRUE(Fails(Table("x.npy,1\na.npy,1"), "labels.csv, line 1",
                    "there is no file", "x.npy"));
  EXPECT_TRUE(Fails(Table("a.gif,1\na.npy,1"), "a.gif must be"));
  EXPECT_TRUE(Fails(Table("a.npy,cat"), "'cat'", "file of classes"));
  EXPECT_TRUE(Fails(Table("a.npy,-1"), "'-1'"));
  EXPECT_TRUE(Fails(Table("a.npy,1\nmore/b c.npy"), "line 2", "no class"));
  EXPECT_TRUE(Fails(Table("a.npy,1,2"), "name one column 'label'"));
  EXPECT_TRUE(Fails(Table("file,label\na.npy,1,5"), "line 2", "3 cells"));
  EXPECT_TRUE(Fails(Table("a.npy,1\na.npy,2"), "was of class 1"));
  EXPECT_TRUE(Fails(Table("a.npy,\"1"), "never closed"));
  EXPECT_TRUE(Fails(Table("a.npy,4"), "class 4", "from 0 to 3"));
}

TEST_F(LabelsTest, WhatIsWrongWithTheClassesIsNamed) {
  EXPECT_TRUE(Fails(Table("a.npy,cow", "cat"), "'cow' is not in", "classes"));
  EXPECT_TRUE(Fails(Table("a.npy,1", "cat"), "from 0 to 0"));
  EXPECT_TRUE(Fails(Table("a.npy,1", "\n"), "names no class"));
  EXPECT_TRUE(Fails(Table("a.npy,crane", "n00000001 crane\nn00000002 crane"),
                    "both class 0 and class 1"));
  EXPECT_TRUE(Fails(Table("a.npy,cat", "1,cat\n0,dog"), "one name a line"));
  EXPECT_TRUE(Fails(Table("a.npy,a", "My classes\na\nb\nc\nd"),
                    "names 5 classes but the model scores 4"));
  EXPECT_THAT(Table("a.npy,a", "a\nb\nc").value().notices,
              ElementsAre("Classes go from 0 for 'a' to 2 for 'c'.",
                          HasSubstr("3 classes but the model scores 4")));
}

TEST_F(LabelsTest, FoldersAreSortedUnlessClassesAreListed) {
  WriteRamp("val/ant/deep/1.npy", {4}, 1);
  WriteRamp("val/Zebra/2.npy", {4}, 2);
  WriteRamp("val/n00000007/3.npy", {4}, 3);
  WriteRamp("val/.ipynb_checkpoints/4.npy", {4}, 4);
  WriteRamp("val/loose.npy", {4}, 5);
  Path("val/bee/");
  EXPECT_EQ(Pairs(Open(Path("val"))), "2:0 1:1 3:3");
  EXPECT_THAT(Open(Path("val")).value().notices,
              ElementsAre(HasSubstr("loose.npy"), HasSubstr("0 for 'Zebra'")));
  EXPECT_EQ(Pairs(Open(Path("val"), "n00000007 cat\nbee\nant\nzebra")),
            "2:3 1:2 3:0");
  EXPECT_TRUE(Fails(Open(Path("val"), "ant"), "val/Zebra", "is not in"));
  EXPECT_TRUE(Fails(Open(Path("more")), "has no folders"));
}

TEST_F(LabelsTest, FoldersNamedByNumbersAreThoseClasses) {
  WriteRamp("val/0/a.npy", {4}, 1);
  WriteRamp("val/1/a.npy", {4}, 2);
  EXPECT_THAT(Open(Path("val")).value().notices, IsEmpty());
  WriteRamp("val/3/a.npy", {4}, 3);
  EXPECT_EQ(Pairs(Open(Path("val"))), "1:0 2:1 3:3");
  EXPECT_THAT(Open(Path("val")).value().notices,
              Contains(HasSubstr("would make '3' class 2")));
  EXPECT_EQ(Pairs(Open(Path("val"), "0\n1\n3")), "1:0 2:1 3:2");
}

}  // namespace
}  // namespace strider::model
