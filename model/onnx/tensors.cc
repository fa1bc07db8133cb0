#include "strider/model/onnx/tensors.h"

#include <algorithm>
#include <bit>
#include <fstream>
#include <system_error>
#include <utility>

#include "absl/strings/ascii.h"
#include "absl/strings/numbers.h"
#include "strider/core/status_macros.h"
#include "strider/model/graph/errors.h"

namespace strider::model {
namespace {

namespace fs = std::filesystem;
using proto::TensorProto;

static_assert(std::endian::native == std::endian::little,
              "ONNX's raw data is used as it is");

absl::StatusOr<DType> ImportDType(int code) {
  switch (code) {
    case TensorProto::FLOAT:
      return DType::kFloat32;
    case TensorProto::UINT8:
      return DType::kUInt8;
    case TensorProto::INT8:
      return DType::kInt8;
    case TensorProto::INT32:
      return DType::kInt32;
    case TensorProto::INT64:
      return DType::kInt64;
    default:
      return Unsupported(
          "element type ",
          TensorProto::DataType_IsValid(code)
              ? absl::AsciiStrToLower(TensorProto::DataType_Name(code))
              : absl::StrCat(code));
  }
}

absl::Status CheckSize(const TensorType& type, int64_t bytes) {
  if (bytes == type.bytes()) return absl::OkStatus();
  return Invalid("has ", bytes, " bytes of data but ", DTypeName(type.dtype),
                 " ", type.shape.ToString(), " needs ", type.bytes());
}

ConstantPtr InFile(const TensorType& type, const fs::path& path,
                   int64_t offset) {
  return MakeConstant({type, [=, bytes = type.bytes()](const TensorView& to) {
                         std::ifstream file(path, std::ios::binary);
                         file.seekg(offset);
                         file.read(static_cast<char*>(to.raw_data()), bytes);
                         if (file) return absl::OkStatus();
                         return absl::DataLossError(
                             "cannot read weights from " +
                             Quoted(path.string()));
                       }});
}

bool IsInside(const fs::path& path, const fs::path& folder) {
  const fs::path relative = path.lexically_relative(folder);
  return !relative.empty() && *relative.begin() != "..";
}

// Where links lead counts too. A model that is itself a link, as in a download
// cache, may also have its data beside the file that it leads to.
absl::StatusOr<fs::path> FindDataFile(const std::string& location,
                                      const fs::path& model_path) {
  const auto leaves = [&] {
    return Invalid("data file ", Quoted(location),
                   " is outside the model's folder");
  };
  const fs::path folder = model_path.parent_path();
  const fs::path given(location);
  if (given.is_absolute() || !IsInside((folder / given).lexically_normal(),
                                       folder.lexically_normal())) {
    return leaves();
  }
  std::error_code error;
  fs::path path = fs::canonical(folder / given, error);
  if (error || !fs::is_regular_file(path, error)) {
    return absl::NotFoundError(absl::StrCat(
        "data file ", Quoted(location), " is missing from the model's folder"));
  }
  if (!IsInside(path, fs::canonical(folder, error)) &&
      !IsInside(path, fs::canonical(model_path, error).parent_path())) {
    return leaves();
  }
  return path;
}

absl::StatusOr<ConstantPtr> ImportExternal(const TensorProto& tensor,
                                           const TensorType& type,
                                           const fs::path& model_path) {
  std::string location;
  FileRange range = {.size = type.bytes()};
  for (const auto& entry : tensor.external_data()) {
    if (entry.key() == "location") location = entry.value();
    if (entry.key() != "offset" && entry.key() != "length") continue;
    int64_t& number = entry.key() == "offset" ? range.offset : range.size;
    if (!absl::SimpleAtoi(entry.value(), &number) || number < 0) {
      return Invalid("its ", entry.key(), " is ", Quoted(entry.value()),
                     ", not a number of bytes");
    }
  }
  STRIDER_RETURN_IF_ERROR(CheckSize(type, range.size));
  STRIDER_ASSIGN_OR_RETURN(const fs::path path,
                           FindDataFile(location, model_path));
  std::error_code error;
  const auto size = static_cast<int64_t>(fs::file_size(path, error));
  if (range.offset > size - range.size) {
    return Invalid("needs ", range.size, " bytes at offset ", range.offset,
                   " but data file ", Quoted(location), " has only ", size);
  }
  return InFile(type, path, range.offset);
}

template <typename T, typename Values>
absl::StatusOr<ConstantPtr> ImportValues(const TensorType& type,
                                         const Values& values) {
  STRIDER_RETURN_IF_ERROR(CheckSize(type, values.size() * sizeof(T)));
  STRIDER_ASSIGN_OR_RETURN(Tensor tensor,
                           Tensor::Allocate(type.dtype, type.shape));
  std::copy(values.begin(), values.end(),
            static_cast<T*>(tensor.view().raw_data()));
  return ConstantOf(std::move(tensor));
}

}  // namespace

absl::StatusOr<ConstantPtr> ImportTensor(
    const TensorProto& tensor, const fs::path& model_path,
    const std::optional<FileRange>& raw_data) {
  TensorType type = {DType::kUInt8, Shape(absl::MakeConstSpan(tensor.dims()))};
  if (tensor.data_type() != TensorProto::BOOL) {
    STRIDER_ASSIGN_OR_RETURN(type.dtype, ImportDType(tensor.data_type()));
  }
  if (type.shape.rank() > kMaxRank) {
    return Unsupported("rank ", type.shape.rank(), ", above the limit of ",
                       kMaxRank);
  }
  STRIDER_RETURN_IF_ERROR(type.shape.ByteSize(type.dtype).status());
  if (tensor.data_location() == TensorProto::EXTERNAL) {
    return ImportExternal(tensor, type, model_path);
  }
  if (raw_data) {
    STRIDER_RETURN_IF_ERROR(CheckSize(type, raw_data->size));
    return InFile(type, model_path, raw_data->offset);
  }
  if (tensor.has_raw_data()) return ImportValues<char>(type, tensor.raw_data());
  switch (type.dtype) {
    case DType::kFloat32:
      return ImportValues<float>(type, tensor.float_data());
    case DType::kInt64:
      return ImportValues<int64_t>(type, tensor.int64_data());
    case DType::kInt32:
      return ImportValues<int32_t>(type, tensor.int32_data());
    default:
      return ImportValues<uint8_t>(type, tensor.int32_data());
  }
}

absl::StatusOr<DeclaredType> ImportType(const proto::TypeProto& type) {
  if (!type.has_tensor_type()) return Unsupported("a type other than tensor");
  DeclaredType declared;
  STRIDER_ASSIGN_OR_RETURN(declared.dtype,
                           ImportDType(type.tensor_type().elem_type()));
  if (!type.tensor_type().has_shape()) return declared;
  declared.axes.emplace();
  for (const auto& dim : type.tensor_type().shape().dim()) {
    DeclaredAxis& axis = declared.axes->emplace_back();
    // Some exporters write -1 or "?" for an axis that they leave open.
    axis.fixed = dim.has_dim_value() && dim.dim_value() >= 0;
    if (axis.fixed) axis.size = dim.dim_value();
    if (dim.dim_param() != "?") axis.symbol = dim.dim_param();
  }
  return declared;
}

}  // namespace strider::model
