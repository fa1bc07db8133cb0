// The readers of .npz files, and of labels and classes.

#include <algorithm>
#include <filesystem>
#include <optional>

#include "strider/core/io/npz.h"
#include "strider/core/status_macros.h"
#include "strider/model/quantize/labels/labels.h"
#include "strider/tests/fuzz/files.h"
#include "strider/tests/fuzz/target.h"

namespace strider::fuzz {
namespace {

// An array has the shape that was announced, and its rows come in any order.
Verdict CheckArray(const std::string& path, const std::string& name) {
  absl::StatusOr<internal::NpzArray> array =
      internal::NpzArray::Open(path, name);
  if (!array.ok()) return Refused(array.status());
  const Shape shape = array->shape();
  const absl::StatusOr<Tensor> whole = array->Read();
  if (!whole.ok()) STRIDER_RETURN_IF_ERROR(Refused(whole.status()).status());
  if (whole.ok() && whole->shape() != shape)
    return Broken("the shape of ", name, " changed");
  if (shape.rank() > 0 && shape[0] > 0) {
    for (const int64_t index : {shape[0] - 1, int64_t{0}}) {
      const absl::StatusOr<Tensor> row = array->ReadRow(index);
      if (!whole.ok()) continue;  // A row of a damaged array may go unchecked.
      STRIDER_RETURN_IF_ERROR(row.status());
      const size_t size = BytesOf(*whole).size() / shape[0];
      if (BytesOf(*row) != BytesOf(*whole).substr(index * size, size))
        return Broken("row ", index, " of ", name, " differs");
    }
  }
  return whole.ok() ? Outcome::kAccepted : Outcome::kRefused;
}

Verdict CheckNpz(const std::string& bytes) {
  const std::string path = WriteScratch("arrays.npz", bytes);
  const absl::StatusOr<std::vector<std::string>> names =
      internal::ReadNpzNames(path);
  if (!names.ok()) return Refused(names.status());
  Outcome outcome = Outcome::kRefused;
  for (const std::string& name : *names) {
    STRIDER_ASSIGN_OR_RETURN(const Outcome own, CheckArray(path, name));
    outcome = std::max(outcome, own);
  }
  return outcome;
}

std::vector<std::string> NpzSeeds() {
  std::vector<std::string> seeds =
      ReadFixtures("tests/model/samples/data", ".npz");
  std::erase_if(seeds,
                [](const std::string& bytes) { return bytes.size() > 10'000; });
  return seeds;
}

// A form feed parts the table from any file of classes. Each class is found by
// its name, and each label is of a file and a class that exist.
Verdict CheckLabels(const std::string& bytes) {
  [[maybe_unused]] static const std::string samples[] = {
      WriteScratch("a.npy", ""), WriteScratch("b c.jpg", "")};
  const size_t end = bytes.find('\f');
  std::optional<model::Classes> classes;
  if (end != std::string::npos) {
    absl::StatusOr<model::Classes> read = model::Classes::Read(
        WriteScratch("classes.txt", bytes.substr(end + 1)));
    if (!read.ok()) return Refused(read.status());
    classes = *std::move(read);
    if (classes->Notice().empty()) return Broken("the classes have no notice");
    for (int64_t i = 0; i < classes->size(); ++i) {
      const absl::StatusOr<int64_t> found = classes->Find(classes->name(i));
      if (!found.ok()) {
        STRIDER_RETURN_IF_ERROR(Refused(found.status()).status());
      } else if (*found != i) {
        return Broken("class ", i, " is found as ", *found);
      }
    }
  }
  const absl::StatusOr<model::Labels> labels = ReadLabelTable(
      WriteScratch("labels.csv", bytes.substr(0, end)), classes, {});
  if (!labels.ok()) return Refused(labels.status());
  if (labels->paths.empty()) return Broken("a table has no label");
  for (const model::Label& label : labels->paths) {
    if (label.index < 0 || (classes && label.index >= classes->size()) ||
        !std::filesystem::exists(label.path)) {
      return Broken(label.path, " has class ", label.index);
    }
  }
  return Outcome::kAccepted;
}

std::vector<std::string> LabelSeeds() {
  std::string utf16 = "\xFF\xFE";
  for (const char c : std::string("a.npy,2\nb c.jpg,0")) utf16 += {c, '\0'};
  return {utf16,
          "\uFEFFfile,label\r\na.npy,2\r\n\r\n,\r\nb c.jpg,0\r\n",
          "Judged in May; 2 files\n\nLABEL;Path\n2;a.npy\n0;.\\b c.jpg\n",
          "a.npy\t2.0\t\n# blurred\n\"b c.jpg\"\t1e0\t\n",
          "a.npy   2\n\"b c.jpg\" 0\n\f0: cat\n1: dog\n2: fox\n",
          ",image,Class ID,w\n0,a.npy,Cat,6\n\fClass name\r\ncat\r\nb\xE4r_1,,",
          "a.npy,ox\nb c.jpg,n00000002\fn00000001 ox, Bos\nn00000002 \"dog\""};
}

}  // namespace

const Target kLabels = {"labels", CheckLabels, LabelSeeds};
const Target kNpz = {"npz", CheckNpz, NpzSeeds};

}  // namespace strider::fuzz
