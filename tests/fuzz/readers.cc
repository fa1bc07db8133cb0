// The readers of .npy files, workloads, saved JSON and shapes.

#include <cmath>

#include "absl/strings/str_format.h"
#include "absl/strings/str_join.h"
#include "strider/benchmarks/workloads/workload.h"
#include "strider/cli/common/shape_flag.h"
#include "strider/core/io/npy_rows.h"
#include "strider/core/npy.h"
#include "strider/core/status_macros.h"
#include "strider/observers/state_json.h"
#include "strider/report/compare/compare.h"
#include "strider/tests/fuzz/files.h"
#include "strider/tests/fuzz/target.h"

namespace strider::fuzz {
namespace {

// An array survives being written, and its last row is the end of the whole.
Verdict CheckNpy(const std::string& bytes) {
  const std::string path = WriteScratch("array.npy", bytes);
  const absl::StatusOr<Tensor> array = ReadNpy(path);
  if (!array.ok()) return Refused(array.status());
  const Shape& shape = array->shape();
  if (shape.rank() > 0 && shape[0] > 0) {
    STRIDER_ASSIGN_OR_RETURN(const Tensor row,
                             internal::ReadNpyRow(path, shape[0] - 1));
    if (BytesOf(row).size() * shape[0] != BytesOf(*array).size() ||
        !BytesOf(*array).ends_with(BytesOf(row))) {
      return Broken("the last row of ", shape.ToString(), " differs");
    }
  }
  STRIDER_RETURN_IF_ERROR(WriteNpy(path, *array));
  STRIDER_ASSIGN_OR_RETURN(const Tensor again, ReadNpy(path));
  if (again.dtype() != array->dtype() || again.shape() != shape ||
      BytesOf(again) != BytesOf(*array)) {
    return Broken("an array of ", shape.ToString(), " changed on writing");
  }
  return Outcome::kAccepted;
}

// A layer has outputs, and is the same when its numbers are typed as a shape.
absl::Status CheckLayer(const bench::Layer& l) {
  const std::string text = absl::StrFormat(
      "n=%d,c=%d,h=%d,w=%d,k=%d,kh=%d,kw=%d,sh=%d,sw=%d,ph=%d,pw=%d,dh=%d,"
      "dw=%d,groups=%d,count=%d,d=%d,kd=%d,sd=%d,pd=%d,dd=%d,transposed=%d",
      l.n, l.c, l.h, l.w, l.k, l.kh, l.kw, l.sh, l.sw, l.ph, l.pw, l.dh, l.dw,
      l.groups, l.count, l.d, l.kd, l.sd, l.pd, l.dd, l.transposed);
  STRIDER_ASSIGN_OR_RETURN(bench::Layer typed, bench::ParseShape(text));
  typed.name = l.name;
  if (typed == l && !l.name.empty() && l.operations() > 0) {
    return absl::OkStatus();
  }
  return Broken("layer ", text, " is not valid");
}

Verdict CheckWorkload(const std::string& bytes) {
  const absl::StatusOr<bench::Workload> workload = bench::ParseWorkload(bytes);
  if (!workload.ok()) return Refused(workload.status());
  if (workload->layers.empty()) return Broken("a workload has no layer");
  for (const bench::Layer& layer : workload->layers) {
    STRIDER_RETURN_IF_ERROR(CheckLayer(layer));
  }
  return Outcome::kAccepted;
}

// The benchmark's --shape, and the command's --input-shape.
Verdict CheckShape(const std::string& text) {
  const absl::StatusOr<bench::Layer> layer = bench::ParseShape(text);
  STRIDER_RETURN_IF_ERROR(layer.ok() ? CheckLayer(*layer)
                                     : Refused(layer.status()).status());
  const absl::StatusOr<Shape> shape = cli::ParseShape(text);
  if (!shape.ok()) {
    STRIDER_RETURN_IF_ERROR(Refused(shape.status()).status());
    return layer.ok() ? Outcome::kAccepted : Outcome::kRefused;
  }
  STRIDER_ASSIGN_OR_RETURN(
      const Shape again,
      cli::ParseShape("(" + absl::StrJoin(shape->dims(), ", ") + ")"));
  if (again != *shape || shape->num_elements() < 1) {
    return Broken("shape ", shape->ToString(), " is not valid");
  }
  return Outcome::kAccepted;
}

absl::Status CheckUsable(const Observer& observer) {
  STRIDER_ASSIGN_OR_RETURN(const Observer again,
                           ObserverFromJson(ObserverToJson(observer)));
  if (again.state() != observer.state()) {
    return Broken("an observer changed on saving");
  }
  for (const QParams& params : observer.CalculateQParams().params) {
    if (!(params.scale > 0) || std::isinf(params.scale) ||
        params.zero_point < -128 || params.zero_point > 255) {
      return Broken("scale ", params.scale, ", zero point ", params.zero_point);
    }
  }
  return absl::OkStatus();
}

// An observer that loads can be saved and asked, also after a merge.
Verdict CheckObserver(const std::string& bytes) {
  const absl::StatusOr<Observer> observer = ObserverFromJson(bytes);
  if (!observer.ok()) return Refused(observer.status());
  STRIDER_RETURN_IF_ERROR(CheckUsable(*observer));
  if (Observer twice = *observer; twice.Merge(*observer).ok()) {
    if (twice.counts().finite != 2 * observer->counts().finite) {
      return Broken("a merge lost count");
    }
    STRIDER_RETURN_IF_ERROR(CheckUsable(twice));
  }
  return Outcome::kAccepted;
}

constexpr char kProfileFixture[] = "tests/cli/data/profile_v1.json";

// A profile is no slower than itself, and can be compared with another.
Verdict CheckProfile(const std::string& bytes) {
  const std::string path = WriteScratch("profile.json", bytes);
  const absl::StatusOr<report::Comparison> same =
      report::CompareFiles(path, path);
  if (!same.ok()) return Refused(same.status());
  if (same->regressed()) return Broken("a profile is slower than itself");
  const absl::Status other =
      report::CompareFiles(kProfileFixture, path).status();
  if (!other.ok()) STRIDER_RETURN_IF_ERROR(Refused(other).status());
  return Outcome::kAccepted;
}

std::vector<std::string> NpySeeds() {
  return ReadFixtures("tests/npy/data", ".npy");
}

std::vector<std::string> ObserverSeeds() {
  return ReadFixtures("tests/observers/data", ".json");
}

std::vector<std::string> ProfileSeeds() {
  return {ReadFixture(kProfileFixture)};
}

std::vector<std::string> WorkloadSeeds() {
  std::vector<std::string> seeds = ReadFixtures("benchmarks/workloads", ".csv");
  seeds.emplace_back(
      "Title\r\nname;c;h;w;k;kh;kw;note\r\n\"a;b\";1.024;7;7,0;6.4e1;1;1;"
      "x\r\n");
  return seeds;
}

std::vector<std::string> ShapeSeeds() {
  return {"1x3x224x224",
          "(1, 3, 224, 224)",
          "[5,]",
          "2×3",
          "c=64,h=56,w=56,k=64,kh=3,kw=3,groups=2",
          "1,3,224,224,64,7,7,2,2,3,3,1,1,1"};
}

}  // namespace

const Target kNpy = {"npy", CheckNpy, NpySeeds};
const Target kObserver = {"observer", CheckObserver, ObserverSeeds};
const Target kProfile = {"profile", CheckProfile, ProfileSeeds};
const Target kShape = {"shape", CheckShape, ShapeSeeds};
const Target kWorkload = {"workload", CheckWorkload, WorkloadSeeds};

}  // namespace strider::fuzz
