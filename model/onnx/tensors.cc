#include <unistd.h>

#include <algorithm>
#include <system_error>
#include <utility>

#include "absl/strings/numbers.h"
#include "strider/core/status_macros.h"
#include "strider/model/graph/errors.h"
#include "strider/model/onnx/convert.h"
#include "strider/model/onnx/schema.h"

namespace strider::model {
namespace {

namespace fs = std::filesystem;

// Smaller tensors, such as shapes, are not worth another visit to the file.
constexpr int kLargeTensor = 1024;

// By ONNX's code.
constexpr struct {
  const char* name;
  std::optional<DType> dtype;
} kElementTypes[] = {{"undefined"},
                     {"float", DType::kFloat32},
                     {"uint8", DType::kUInt8},
                     {"int8", DType::kInt8},
                     {"uint16"},
                     {"int16"},
                     {"int32", DType::kInt32},
                     {"int64", DType::kInt64},
                     {"string"},
                     {"bool"},
                     {"float16"},
                     {"double"},
                     {"uint32"},
                     {"uint64"},
                     {"complex64"},
                     {"complex128"},
                     {"bfloat16"}};

absl::StatusOr<DType> ImportDType(int64_t code) {
  if (code < 0 || code >= std::ssize(kElementTypes)) {
    return Unsupported("element type ", code);
  }
  const auto& [name, dtype] = kElementTypes[code];
  if (!dtype) return Unsupported("element type ", name);
  return *dtype;
}

absl::Status CheckSize(const TensorType& type, int64_t bytes) {
  if (bytes == type.bytes()) return absl::OkStatus();
  return Invalid("has ", bytes, " bytes of data but ", type.dtype, " ",
                 type.shape, " needs ", type.bytes());
}

// A read copies no more than a mapping would, and a file that has shrunk is
// then an error and not a signal. Without `kept`, each read opens the file.
ConstantPtr InFile(const TensorType& type, const fs::path& path, int64_t offset,
                   const OpenFile& kept = nullptr) {
  return MakeConstant(
      {type, [=, bytes = type.bytes()](const TensorView& to) {
         const OpenFile file = kept ? kept : OpenToRead(path);
         char* data = static_cast<char*>(to.raw_data());
         for (int64_t done = 0, more = 0; done < bytes; done += more) {
           more = file ? pread(*file, data + done, bytes - done, offset + done)
                       : 0;
           if (more > 0) continue;
           return absl::DataLossError("cannot read weights from " +
                                      Quoted(path.string()));
         }
         return absl::OkStatus();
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

absl::StatusOr<ConstantPtr> ImportExternal(const wire::Message& tensor,
                                           const TensorType& type,
                                           const fs::path& model_path) {
  std::string location;
  int64_t offset = 0;
  int64_t length = type.bytes();
  for (const auto& entry : tensor.Children(TensorProto::kExternalData)) {
    const std::string key = entry.Text(StringStringEntryProto::kKey);
    const std::string value = entry.Text(StringStringEntryProto::kValue);
    if (key == "location") location = value;
    if (key != "offset" && key != "length") continue;
    int64_t& number = key == "offset" ? offset : length;
    if (!absl::SimpleAtoi(value, &number) || number < 0) {
      return Invalid("its ", key, " is ", Quoted(value),
                     ", not a number of bytes");
    }
  }
  STRIDER_RETURN_IF_ERROR(CheckSize(type, length));
  STRIDER_ASSIGN_OR_RETURN(const fs::path path,
                           FindDataFile(location, model_path));
  std::error_code error;
  const auto size = static_cast<int64_t>(fs::file_size(path, error));
  if (offset > size - length) {
    return Invalid("needs ", length, " bytes at offset ", offset,
                   " but data file ", Quoted(location), " has only ", size);
  }
  return InFile(type, path, offset);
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

// `bytes`, in the file's mapping, are the elements as they lie in memory.
absl::StatusOr<ConstantPtr> ImportBytes(const TensorType& type,
                                        std::string_view bytes,
                                        const ModelFile& file) {
  if (bytes.size() < kLargeTensor) return ImportValues<char>(type, bytes);
  STRIDER_RETURN_IF_ERROR(CheckSize(type, std::ssize(bytes)));
  return InFile(type, file.path, bytes.data() - file.mapping.get(),
                file.descriptor);
}

}  // namespace

absl::StatusOr<ConstantPtr> ImportTensor(const wire::Message& tensor,
                                         const ModelFile& file) {
  TensorType type = {DType::kUInt8, Shape(tensor.Ints(TensorProto::kDims))};
  const int64_t code = tensor.Int(TensorProto::kDataType);
  if (code != TensorProto::kBool) {
    STRIDER_ASSIGN_OR_RETURN(type.dtype, ImportDType(code));
  }
  if (type.shape.rank() > kMaxRank) {
    return Unsupported("rank ", type.shape.rank(), ", above the limit of ",
                       kMaxRank);
  }
  STRIDER_RETURN_IF_ERROR(type.shape.ByteSize(type.dtype).status());
  if (tensor.Int(TensorProto::kDataLocation) == TensorProto::kExternal) {
    return ImportExternal(tensor, type, file.path);
  }
  if (tensor.Has(TensorProto::kRawData)) {
    return ImportBytes(type, tensor.Bytes(TensorProto::kRawData), file);
  }
  switch (type.dtype) {
    case DType::kFloat32: {
      // One packed run is as good as raw data.
      const auto runs = tensor.Values(TensorProto::kFloatData);
      if (runs.size() == 1) return ImportBytes(type, runs[0], file);
      return ImportValues<float>(type, tensor.Floats(TensorProto::kFloatData));
    }
    case DType::kInt64:
      return ImportValues<int64_t>(type, tensor.Ints(TensorProto::kInt64Data));
    case DType::kInt32:
      return ImportValues<int32_t>(type, tensor.Ints(TensorProto::kInt32Data));
    default:
      return ImportValues<uint8_t>(type, tensor.Ints(TensorProto::kInt32Data));
  }
}

absl::StatusOr<ConstantPtr> ImportConstant(const wire::Message& attribute,
                                           const ModelFile& file) {
  if (attribute.Has(AttributeProto::kT)) {
    return ImportTensor(attribute.Child(AttributeProto::kT), file);
  }
  const std::string_view name = attribute.Bytes(AttributeProto::kName);
  std::vector<float> floats = attribute.Floats(AttributeProto::kFloats);
  std::vector<int64_t> ints = attribute.Ints(AttributeProto::kInts);
  const int64_t count = std::ssize(floats) + std::ssize(ints);
  const Shape shape = name.ends_with('s') ? Shape{count} : Shape();
  if (name == "value_float") floats = {attribute.Float(AttributeProto::kF)};
  if (name == "value_int") ints = {attribute.Int(AttributeProto::kI)};
  if (name == "value_float" || name == "value_floats") {
    return ImportValues<float>({DType::kFloat32, shape}, floats);
  }
  if (name == "value_int" || name == "value_ints") {
    return ImportValues<int64_t>({DType::kInt64, shape}, ints);
  }
  // Strings and sparse tensors.
  return ImportDType(TensorProto::kUndefined).status();
}

absl::StatusOr<DeclaredType> ImportType(const wire::Message& value_info) {
  using Type = TypeProto;
  const wire::Message type = value_info.Child(ValueInfoProto::kType);
  const auto kinds = {Type::kTensor, Type::kSequence, Type::kMap, Type::kSparse,
                      Type::kOptional};
  if (type.Which(kinds) != Type::kTensor) {
    return Unsupported("a type other than tensor");
  }
  const wire::Message tensor = type.Child(Type::kTensor);
  DeclaredType declared = {.uninterpreted = type.Except(kinds),
                           .uninterpreted_info = value_info.Except(
                               {ValueInfoProto::kName, ValueInfoProto::kType})};
  STRIDER_ASSIGN_OR_RETURN(declared.dtype,
                           ImportDType(tensor.Int(Type::kElemType)));
  if (!tensor.Has(Type::kShape)) return declared;
  declared.axes.emplace();
  for (const auto& dim : tensor.Child(Type::kShape).Children(Type::kDim)) {
    DeclaredAxis& axis = declared.axes->emplace_back();
    const wire::Tag given = dim.Which({Type::kDimValue, Type::kDimParam});
    // Some exporters write -1 or "?" for an axis that they leave open.
    axis.fixed = given == Type::kDimValue && dim.Int(given) >= 0;
    if (axis.fixed) axis.size = dim.Int(given);
    if (given == Type::kDimParam && dim.Bytes(given) != "?") {
      axis.symbol = dim.Bytes(given);
    }
    axis.uninterpreted = dim.Except({Type::kDimValue, Type::kDimParam});
  }
  return declared;
}

}  // namespace strider::model
