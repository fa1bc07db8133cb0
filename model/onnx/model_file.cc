#include "strider/model/onnx/model_file.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cerrno>

#include "absl/functional/function_ref.h"
#include "google/protobuf/io/coded_stream.h"
#include "google/protobuf/io/zero_copy_stream_impl.h"
#include "google/protobuf/io/zero_copy_stream_impl_lite.h"
#include "google/protobuf/wire_format_lite.h"
#include "strider/core/status_macros.h"
#include "strider/model/graph/errors.h"
#include "strider/model/onnx/file_limits.h"

namespace strider::model {
namespace {

namespace io = google::protobuf::io;
using Wire = google::protobuf::internal::WireFormatLite;

// Smaller tensors, such as shapes, are not worth another visit to the file.
constexpr int kLargeTensor = 1024;

// Reads a message up to the stream's limit. `take` consumes each occurrence of
// the length-delimited `field`, and all the rest is merged into `message`.
bool ReadAround(io::CodedInputStream& in, int field,
                google::protobuf::MessageLite& message,
                absl::FunctionRef<bool()> take) {
  const uint32_t wanted = Wire::MakeTag(field, Wire::WIRETYPE_LENGTH_DELIMITED);
  std::string rest;
  {
    io::StringOutputStream stream(&rest);
    io::CodedOutputStream out(&stream);
    while (in.BytesUntilLimit() > 0) {
      const uint32_t tag = in.ReadTag();
      if (tag != wanted) {
        if (!Wire::SkipField(&in, tag, &out)) return false;
        continue;
      }
      int size = 0;
      if (!in.ReadVarintSizeAsInt(&size) || size > in.BytesUntilLimit()) {
        return false;
      }
      const io::CodedInputStream::Limit outer = in.PushLimit(size);
      if (!take()) return false;
      in.PopLimit(outer);
    }
  }
  return message.MergeFromString(rest);
}

bool ReadInitializer(io::CodedInputStream& in, ModelFile& file) {
  proto::TensorProto& tensor = *file.model.mutable_graph()->add_initializer();
  std::optional<FileRange>& range = file.raw_data.emplace_back();
  return ReadAround(in, proto::TensorProto::kRawDataFieldNumber, tensor, [&] {
    const int size = in.BytesUntilLimit();
    if (size < kLargeTensor) {
      range.reset();
      return in.ReadString(tensor.mutable_raw_data(), size);
    }
    range = {in.CurrentPosition(), size};
    return in.Skip(size);
  });
}

}  // namespace

absl::StatusOr<ModelFile> ReadModelFile(const std::string& path) {
  // Without O_NONBLOCK, opening a pipe would wait for a writer.
  const int fd = open(path.c_str(), O_RDONLY | O_CLOEXEC | O_NONBLOCK);
  if (fd < 0) return absl::ErrnoToStatus(errno, "cannot open it");
  io::FileInputStream stream(fd);
  stream.SetCloseOnDelete(true);
  struct stat about {};
  if (fstat(fd, &about) != 0 || !S_ISREG(about.st_mode)) {
    return Invalid("not a regular file");
  }
  STRIDER_RETURN_IF_ERROR(CheckFileLimits(fd, about.st_size));
  if (lseek(fd, 0, SEEK_SET) != 0) {
    return absl::ErrnoToStatus(errno, "cannot read it");
  }

  ModelFile file;
  io::CodedInputStream in(&stream);
  in.PushLimit(static_cast<int>(about.st_size));
  const auto read_graph = [&] {
    return ReadAround(in, proto::GraphProto::kInitializerFieldNumber,
                      *file.model.mutable_graph(),
                      [&] { return ReadInitializer(in, file); });
  };
  if (!ReadAround(in, proto::ModelProto::kGraphFieldNumber, file.model,
                  read_graph) ||
      !file.model.has_graph() || file.model.opset_import().empty()) {
    return Invalid("not an ONNX model, or a truncated one");
  }
  return file;
}

std::string NodeMetadata(const proto::NodeProto& node, const std::string& key) {
  // The field is newer than Debian's schema, so it is read from the wire.
  constexpr int kMetadataProps = 9;
  const std::string bytes = node.SerializeAsString();
  io::CodedInputStream in(reinterpret_cast<const uint8_t*>(bytes.data()),
                          static_cast<int>(bytes.size()));
  std::string value;
  proto::NodeProto others;
  ReadAround(in, kMetadataProps, others, [&] {
    proto::StringStringEntryProto entry;
    if (!entry.ParseFromCodedStream(&in)) return false;
    if (entry.key() == key) value = entry.value();
    return true;
  });
  return value;
}

}  // namespace strider::model
