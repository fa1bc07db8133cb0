// The fuzz targets, on their seeds and on seeded mutations of those.

#include <algorithm>
#include <iterator>
#include <set>

#include "absl/strings/escaping.h"
#include "gtest/gtest.h"
#include "strider/model/operators/table.h"
#include "strider/tests/fuzz/target.h"
#include "strider/tests/model/onnx_schema.h"

namespace strider::fuzz {
namespace {

constexpr int kMutations = 4000;

void MutateBytes(std::string& bytes, test::Random& random) {
  if (bytes.empty()) bytes = " ";
  const auto anywhere = [&] { return random.Int(0, std::ssize(bytes) - 1); };
  const size_t at = anywhere();
  switch (random.Int(0, 5)) {
    case 0:
      bytes[at] = static_cast<char>(random.Int(0, 255));
      break;
    case 1:
      bytes.erase(at, random.OneOf<size_t>({1, 2, 8, bytes.size()}));
      break;
    case 2:
      bytes.insert(at, bytes.substr(anywhere(), 8));
      break;
    default: {  // Another number in place of the next.
      constexpr char kDigits[] = "0123456789";
      const size_t start =
          std::min(bytes.find_first_of(kDigits, at), bytes.size());
      const int64_t number = random.OneIn(2)
                                 ? kEdges[random.Int(0, std::ssize(kEdges) - 1)]
                                 : random.Int(0, 9);
      bytes.replace(start, bytes.find_first_not_of(kDigits, start) - start,
                    std::to_string(number));
    }
  }
}

class PropertyTest : public testing::TestWithParam<const Target*> {};

TEST_P(PropertyTest, HoldsForSeedsAndTheirMutations) {
  const Target& target = *GetParam();
  const std::vector<std::string> seeds = target.seeds();
  ASSERT_FALSE(seeds.empty());
  test::Random random(0);
  int accepted = 0;
  for (size_t i = 0; i < seeds.size() + kMutations; ++i) {
    std::string bytes = seeds[i % seeds.size()];
    for (auto edits = i < seeds.size() ? 0 : random.Int(1, 3); edits > 0;
         --edits) {
      (target.mutate != nullptr && !random.OneIn(8)
           ? target.mutate
           : MutateBytes)(bytes, random);
    }
    const Verdict verdict = target.check(bytes);
    ASSERT_TRUE(verdict.ok())
        << verdict.status() << "\nfor " << absl::CHexEscape(bytes);
    if (i >= seeds.size() && *verdict == Outcome::kAccepted) ++accepted;
  }
  // Or the mutations would test only one side of the checks.
  EXPECT_GT(accepted, kMutations / 50);
  EXPECT_LT(accepted, kMutations - kMutations / 50);
}

TEST(SeedsTest, HaveEveryOperator) {
  std::set<std::string> used;
  for (const std::string& bytes : kOperators.seeds()) {
    proto::ModelProto file;
    ASSERT_TRUE(file.ParseFromString(bytes));
    for (const proto::NodeProto& node : file.graph().node()) {
      used.insert(node.op_type());
      used.insert(node.domain() + "." + node.op_type());
    }
  }
  for (const auto family : model::OperatorFamilies()) {
    for (const model::Operator& op : family)
      EXPECT_TRUE(used.contains(std::string(op.name))) << op.name;
  }
}

INSTANTIATE_TEST_SUITE_P(EveryTarget, PropertyTest, testing::ValuesIn(kTargets),
                         [](const auto& test) { return test.param->name; });

}  // namespace
}  // namespace strider::fuzz
