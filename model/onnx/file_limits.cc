#include "strider/model/onnx/file_limits.h"

#include <algorithm>
#include <array>
#include <iterator>
#include <limits>

#include "google/protobuf/io/coded_stream.h"
#include "google/protobuf/io/zero_copy_stream_impl.h"
#include "google/protobuf/wire_format_lite.h"
#include "strider/model/graph/errors.h"
#include "strider/model/onnx/schema.h"

namespace strider::model {
namespace {

namespace io = google::protobuf::io;
using Wire = google::protobuf::internal::WireFormatLite;
using proto::AttributeProto;
using proto::GraphProto;
using proto::ModelProto;
using proto::NodeProto;

constexpr int64_t kMaxNodes = 1'000'000;
constexpr int64_t kMaxOthers = 4 * kMaxNodes;
// Each is three messages deeper than the last, and protobuf stops at 100.
constexpr int kMaxNestedGraphs = 30;

enum class Message { kModel, kGraph, kNode, kAttribute, kOther };

// A field whose occurrences are counted, over the whole file.
struct Part {
  Message of;
  int field;
  const char* name;
  Message is = Message::kOther;
  int64_t most = kMaxOthers;
};

constexpr Part kParts[] = {
    {Message::kModel, ModelProto::kGraphFieldNumber, "graphs", Message::kGraph},
    {Message::kGraph, GraphProto::kNodeFieldNumber, "nodes", Message::kNode,
     kMaxNodes},
    {Message::kGraph, GraphProto::kInitializerFieldNumber, "initializers"},
    {Message::kGraph, GraphProto::kInputFieldNumber, "inputs"},
    {Message::kGraph, GraphProto::kOutputFieldNumber, "outputs"},
    {Message::kGraph, GraphProto::kValueInfoFieldNumber, "declared types"},
    {Message::kNode, NodeProto::kInputFieldNumber, "inputs of nodes"},
    {Message::kNode, NodeProto::kOutputFieldNumber, "outputs of nodes"},
    {Message::kNode, NodeProto::kAttributeFieldNumber, "attributes",
     Message::kAttribute},
    {Message::kAttribute, AttributeProto::kGFieldNumber, "subgraphs",
     Message::kGraph},
    {Message::kAttribute, AttributeProto::kGraphsFieldNumber,
     "listed subgraphs", Message::kGraph},
};

class Census {
 public:
  explicit Census(io::CodedInputStream& in) : in_(in) {}

  // Reads up to the stream's limit, or to damage, after which it counts
  // nothing.
  void Count(Message message, int graphs_around) {
    if (message == Message::kGraph) {
      deepest_ = std::max(deepest_, ++graphs_around);
      stopped_ = graphs_around > kMaxNestedGraphs;
    }
    while (!stopped_ && in_.BytesUntilLimit() > 0) {
      const uint32_t tag = in_.ReadTag();
      const Part* part = std::ranges::find_if(kParts, [&](const Part& p) {
        return p.of == message &&
               tag == Wire::MakeTag(p.field, Wire::WIRETYPE_LENGTH_DELIMITED);
      });
      if (part != std::end(kParts)) ++counts_[part - kParts];
      int size = 0;
      if (part == std::end(kParts) || part->is == Message::kOther) {
        stopped_ = !Wire::SkipField(&in_, tag);
      } else if (in_.ReadVarintSizeAsInt(&size)) {
        const io::CodedInputStream::Limit outer = in_.PushLimit(size);
        Count(part->is, graphs_around);
        in_.PopLimit(outer);
      } else {
        stopped_ = true;
      }
    }
  }

  absl::Status Check() const {
    if (deepest_ > kMaxNestedGraphs) {
      return Invalid("it nests graphs ", deepest_, " deep, above the limit of ",
                     kMaxNestedGraphs);
    }
    for (size_t i = 0; i < counts_.size(); ++i) {
      if (counts_[i] <= kParts[i].most) continue;
      return Invalid("its ", counts_[i], " ", kParts[i].name,
                     " are above the limit of ", kParts[i].most);
    }
    return absl::OkStatus();
  }

 private:
  io::CodedInputStream& in_;
  std::array<int64_t, std::size(kParts)> counts_ = {};
  int deepest_ = 0;
  bool stopped_ = false;
};

}  // namespace

absl::Status CheckFileLimits(int fd, int64_t bytes) {
  if (bytes >= std::numeric_limits<int>::max()) {
    return Invalid("its ", bytes, " bytes are too many for an ONNX model: ",
                   "those are under 2 GiB");
  }
  io::FileInputStream stream(fd);
  io::CodedInputStream in(&stream);
  in.PushLimit(static_cast<int>(bytes));
  Census census(in);
  census.Count(Message::kModel, 0);
  return census.Check();
}

}  // namespace strider::model
