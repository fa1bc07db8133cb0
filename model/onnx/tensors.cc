#include <algorithm>
#include <cstring>
#include <functional>
#include <system_error>
#include <utility>

#include "absl/strings/match.h"
#include "absl/strings/numbers.h"
#include "strider/core/io/float16.h"
#include "strider/core/status_macros.h"
#include "strider/model/graph/errors.h"
#include "strider/model/onnx/convert.h"
#include "strider/model/onnx/data_files.h"
#include "strider/model/onnx/schema.h"

namespace strider::model {
namespace {

namespace fs = std::filesystem;

// By ONNX's code.
constexpr struct {
  const char* name;
  std::optional<DType> dtype;  // What it becomes.
  int size = 0;                // In the file.
} kElementTypes[] = {{"undefined"},
                     {"float32", DType::kFloat32, 4},
                     {"uint8", DType::kUInt8, 1},
                     {"int8", DType::kInt8, 1},
                     {"uint16"},
                     {"int16"},
                     {"int32", DType::kInt32, 4},
                     {"int64", DType::kInt64, 8},
                     {"string"},
                     {"bool", DType::kBool, 1},
                     {"float16", DType::kFloat32, 2},
                     {"double", DType::kFloat32, 8},
                     {"uint32"},
                     {"uint64"},
                     {"complex64"},
                     {"complex128"},
                     {"bfloat16"},
                     {"float8e4m3fn"},
                     {"float8e4m3fnuz"},
                     {"float8e5m2"},
                     {"float8e5m2fnuz"},
                     {"uint4"},
                     {"int4"},
                     {"float4e2m1"},
                     {"float8e8m0"},
                     {"uint2"},
                     {"int2"},
                     {"float6e2m3"},
                     {"float6e3m2"}};

bool IsKnown(int64_t code) {
  return code >= 0 && code < std::ssize(kElementTypes);
}

absl::StatusOr<DType> ImportDType(int64_t code) {
  if (IsKnown(code) && kElementTypes[code].dtype)
    return *kElementTypes[code].dtype;
  return Unsupported("element type ", ElementTypeName(code));
}

// A tensor's type in the file, and in Strider.
struct Stored {
  static absl::StatusOr<Stored> Of(int64_t code, const Shape& shape) {
    STRIDER_ASSIGN_OR_RETURN(const DType dtype, ImportDType(code));
    if (shape.rank() > kMaxRank) {
      return Unsupported("rank ", shape.rank(), ", above the limit of ",
                         kMaxRank);
    }
    STRIDER_RETURN_IF_ERROR(shape.ByteSize(dtype).status());
    return Stored{code, {dtype, shape}};
  }

  int64_t bytes() const {
    return type.shape.num_elements() * kElementTypes[code].size;
  }

  absl::Status CheckSize(int64_t present) const {
    if (present == bytes()) return absl::OkStatus();
    return Invalid("has ", present, " bytes of data but ",
                   ElementTypeName(code), " ", type.shape, " needs ", bytes());
  }

  int64_t code;
  TensorType type;
};

// Writes a tensor's elements as the file has them.
using Read = std::function<absl::Status(char* to)>;

template <typename From, typename To, typename Convert>
ConstantPtr Converted(const Stored& stored, const Read& read, Convert convert) {
  return MakeConstant(
      {stored.type,
       [=, count = stored.type.shape.num_elements()](
           const TensorView& to) -> absl::Status {
         STRIDER_ASSIGN_OR_RETURN(Buffer buffer,
                                  Buffer::Allocate(count * sizeof(From)));
         STRIDER_RETURN_IF_ERROR(read(reinterpret_cast<char*>(buffer.data())));
         const auto* from = reinterpret_cast<const From*>(buffer.data());
         std::transform(from, from + count, static_cast<To*>(to.raw_data()),
                        convert);
         return absl::OkStatus();
       }});
}

ConstantPtr ReadBy(const Stored& stored, const Read& read) {
  switch (stored.code) {
    case TensorProto::kBool:
      return Converted<uint8_t, bool>(stored, read,
                                      [](uint8_t byte) { return byte != 0; });
    case TensorProto::kFloat16:
      return Converted<uint16_t, float>(stored, read, HalfToFloat);
    case TensorProto::kDouble:
      return Converted<double, float>(stored, read, std::identity());
    default:
      return MakeConstant({stored.type, [read](const TensorView& to) {
                             return read(static_cast<char*>(to.raw_data()));
                           }});
  }
}

// A read copies no more than a mapping would, and a file that has shrunk is
// then an error and not a signal. Without `kept`, each read opens the file.
ConstantPtr InFile(const Stored& stored, const fs::path& path, int64_t offset,
                   const OpenFile& kept = nullptr) {
  return ReadBy(stored, [=, bytes = stored.bytes()](char* to) {
    const OpenFile file = kept ? kept : OpenToRead(path);
    if (file && ReadAt(*file, offset, bytes, to)) return absl::OkStatus();
    return absl::DataLossError("cannot read weights from " +
                               Quoted(path.string()));
  });
}

absl::StatusOr<ConstantPtr> InMemory(const Stored& stored, std::string bytes) {
  STRIDER_RETURN_IF_ERROR(stored.CheckSize(std::ssize(bytes)));
  return ReadBy(stored, [bytes = std::make_shared<const std::string>(
                             std::move(bytes))](char* to) {
    bytes->copy(to, bytes->size());
    return absl::OkStatus();
  });
}

ConstantPtr InBuffer(const Stored& stored, const SharedBytes& buffer,
                     int64_t offset) {
  return ReadBy(stored, [=, bytes = stored.bytes()](char* to) {
    std::copy_n(buffer->data<char>() + offset, bytes, to);
    return absl::OkStatus();
  });
}

absl::StatusOr<ConstantPtr> ImportExternal(const wire::Message& tensor,
                                           const Stored& stored,
                                           const ModelFile& file) {
  std::string location;
  int64_t offset = 0;
  int64_t length = stored.bytes();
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
  STRIDER_RETURN_IF_ERROR(stored.CheckSize(length));
  const auto check_size = [&](int64_t size) {
    if (offset <= size - length) return absl::OkStatus();
    return Invalid("needs ", length, " bytes at offset ", offset,
                   " but data file ", Quoted(location), " has only ", size);
  };
  if (file.held != nullptr) {
    const auto found = file.held->data.find(location);
    if (found == file.held->data.end()) {
      return absl::NotFoundError(absl::StrCat(
          "data file ", Quoted(location),
          " is not among the bytes: load the model from its path"));
    }
    STRIDER_RETURN_IF_ERROR(check_size(found->second->size()));
    return InBuffer(stored, found->second, offset);
  }
  STRIDER_ASSIGN_OR_RETURN(const fs::path path,
                           FindDataFile(location, file.path));
  std::error_code error;
  STRIDER_RETURN_IF_ERROR(
      check_size(static_cast<int64_t>(fs::file_size(path, error))));
  return InFile(stored, path, offset);
}

// Takes the low bytes of each value, as many as an element has.
template <typename T>
absl::StatusOr<ConstantPtr> ImportValues(const Stored& stored,
                                         const std::vector<T>& values) {
  const int size = kElementTypes[stored.code].size;
  std::string bytes;
  bytes.reserve(values.size() * size);
  for (T value : values) {
    if (stored.code == TensorProto::kBool) value = value != 0;
    bytes.append(reinterpret_cast<const char*>(&value), size);
  }
  return InMemory(stored, std::move(bytes));
}

// The `runs`, in the file's mapping, are the elements as they lie in memory.
absl::StatusOr<ConstantPtr> ImportRuns(
    const Stored& stored, const std::vector<std::string_view>& runs,
    const ModelFile& file) {
  if (runs.size() == 1 && runs[0].size() >= kLargeTensor) {
    STRIDER_RETURN_IF_ERROR(stored.CheckSize(std::ssize(runs[0])));
    const int64_t offset = runs[0].data() - file.mapping.get();
    return file.held != nullptr
               ? InBuffer(stored, file.held->model, offset)
               : InFile(stored, file.path, offset, file.descriptor);
  }
  std::string bytes;
  for (const std::string_view run : runs) bytes += run;
  return InMemory(stored, std::move(bytes));
}

// `indices` has a position for each value, or a row of coordinates.
absl::Status Scatter(const Constant& values, const Constant& indices,
                     const TensorView& to) {
  STRIDER_ASSIGN_OR_RETURN(const Tensor from, values.Load());
  STRIDER_ASSIGN_OR_RETURN(const Tensor where, indices.Load());
  const Shape shape =
      where.shape().rank() == 2 ? to.shape() : Shape{to.shape().num_elements()};
  const int64_t size = SizeOf(to.dtype());
  const auto* source = static_cast<const char*>(from.view().raw_data());
  auto* target = static_cast<char*>(to.raw_data());
  std::memset(target, 0, shape.num_elements() * size);
  const int64_t* index = where.data<int64_t>();
  for (int64_t i = 0; i < from.shape()[0]; ++i) {
    int64_t position = 0;
    for (const int64_t extent : shape.dims()) {
      STRIDER_RETURN_IF_ERROR(
          CheckRange("an index of a sparse tensor", *index, 0, extent - 1));
      position = position * extent + *index++;
    }
    std::memcpy(target + position * size, source + i * size, size);
  }
  return absl::OkStatus();
}

constexpr std::initializer_list<wire::Tag> kKinds = {
    TypeProto::kTensor, TypeProto::kSequence, TypeProto::kMap,
    TypeProto::kSparse, TypeProto::kOptional};

}  // namespace

std::string ElementTypeName(int64_t code) {
  return IsKnown(code) ? kElementTypes[code].name : absl::StrCat(code);
}

int64_t ElementTypeNamed(const std::string& name) {
  if (absl::EqualsIgnoreCase(name, "float")) return TensorProto::kFloat;
  for (int64_t code = 0; IsKnown(code); ++code) {
    if (absl::EqualsIgnoreCase(name, kElementTypes[code].name)) return code;
  }
  return 0;
}

absl::StatusOr<ConstantPtr> ImportTensor(const wire::Message& tensor,
                                         const ModelFile& file) {
  using P = TensorProto;
  STRIDER_ASSIGN_OR_RETURN(
      const Stored stored,
      Stored::Of(tensor.Int(P::kDataType), Shape(tensor.Ints(P::kDims))));
  if (tensor.Int(P::kDataLocation) == P::kExternal) {
    return ImportExternal(tensor, stored, file);
  }
  if (tensor.Has(P::kRawData)) {
    return ImportRuns(stored, {tensor.Bytes(P::kRawData)}, file);
  }
  switch (stored.code) {
    case P::kFloat:
      return ImportRuns(stored, tensor.Values(P::kFloatData), file);
    case P::kDouble:
      return ImportRuns(stored, tensor.Values(P::kDoubleData), file);
    case P::kInt64:
      return ImportValues(stored, tensor.Ints(P::kInt64Data));
    default:  // Also the bits of float16.
      return ImportValues(stored, tensor.Ints(P::kInt32Data));
  }
}

absl::StatusOr<ConstantPtr> ImportSparse(const wire::Message& sparse,
                                         const ModelFile& file) {
  using P = SparseTensorProto;
  const wire::Message given = sparse.Child(P::kValues);
  const Shape shape(sparse.Ints(P::kDims));
  STRIDER_ASSIGN_OR_RETURN(
      const Stored dense, Stored::Of(given.Int(TensorProto::kDataType), shape));
  STRIDER_ASSIGN_OR_RETURN(const ConstantPtr values, ImportTensor(given, file));
  STRIDER_ASSIGN_OR_RETURN(const ConstantPtr indices,
                           ImportTensor(sparse.Child(P::kIndices), file));
  const int64_t count = values->type.shape.num_elements();
  const auto& [dtype, listed] = indices->type;
  if (values->type.shape.rank() != 1 || dtype != DType::kInt64 ||
      (listed != Shape{count} && listed != Shape{count, shape.rank()})) {
    return Invalid(
        "is sparse with values of ", values->type.shape, " and ", dtype,
        " indices of ", listed,
        ", but needs an int64 position or row of coordinates for each value");
  }
  return MakeConstant({dense.type, [=](const TensorView& to) {
                         return Scatter(*values, *indices, to);
                       }});
}

absl::StatusOr<ConstantPtr> ImportConstant(std::string_view form,
                                           const wire::Message& attribute,
                                           const ModelFile& file) {
  using P = AttributeProto;
  if (attribute.Has(P::kT)) return ImportTensor(attribute.Child(P::kT), file);
  if (attribute.Has(P::kSparseTensor)) {
    return ImportSparse(attribute.Child(P::kSparseTensor), file);
  }
  std::vector<float> floats = attribute.Floats(P::kFloats);
  std::vector<int64_t> ints = attribute.Ints(P::kInts);
  const int64_t count = std::ssize(floats) + std::ssize(ints);
  const Shape shape = form.ends_with('s') ? Shape{count} : Shape();
  if (form == "value_float") floats = {attribute.Float(P::kF)};
  if (form == "value_int") ints = {attribute.Int(P::kI)};
  if (form == "value_float" || form == "value_floats") {
    return ImportValues({TensorProto::kFloat, {DType::kFloat32, shape}},
                        floats);
  }
  if (form == "value_int" || form == "value_ints") {
    return ImportValues({TensorProto::kInt64, {DType::kInt64, shape}}, ints);
  }
  return ImportDType(form.starts_with("value_string") ? TensorProto::kString
                                                      : 0)
      .status();
}

absl::StatusOr<Attribute> ImportAttribute(const wire::Message& attribute,
                                          const ModelFile& file) {
  using P = AttributeProto;
  if (attribute.Has(P::kT)) return ImportTensor(attribute.Child(P::kT), file);
  // A writer may leave out a value that is zero, or an old one the type.
  const int64_t type = attribute.Int(P::kType);
  if (type == P::kInt || attribute.Has(P::kI)) return attribute.Int(P::kI);
  if (type == P::kFloat || attribute.Has(P::kF)) return attribute.Float(P::kF);
  if (type == P::kString || attribute.Has(P::kS)) return attribute.Text(P::kS);
  std::vector<int64_t> ints = attribute.Ints(P::kInts);
  if (type == P::kIntList || !ints.empty()) return ints;
  std::vector<float> floats = attribute.Floats(P::kFloats);
  if (type == P::kFloatList || !floats.empty()) return floats;
  const std::vector<std::string_view> strings = attribute.Values(P::kStrings);
  if (type == P::kStringList || !strings.empty()) {
    return std::vector<std::string>(strings.begin(), strings.end());
  }
  return std::monostate();
}

std::string TypeNameOf(const wire::Message& value_info) {
  const wire::Tag kind = value_info.Child(ValueInfoProto::kType).Which(kKinds);
  if (kind == TypeProto::kSequence) return "sequence";
  if (kind == TypeProto::kMap) return "map";
  if (kind == TypeProto::kSparse) return "sparse tensor";
  if (kind == TypeProto::kOptional) return "optional";
  const int64_t code = ElementTypeOf(value_info);
  return code == 0 ? "" : ElementTypeName(code);
}

int64_t ElementTypeOf(const wire::Message& value_info) {
  return value_info.Child(ValueInfoProto::kType)
      .Child(TypeProto::kTensor)
      .Int(TypeProto::kElemType);
}

std::optional<std::vector<DeclaredAxis>> ImportAxes(
    const wire::Message& value_info) {
  using Type = TypeProto;
  const wire::Message tensor =
      value_info.Child(ValueInfoProto::kType).Child(Type::kTensor);
  if (!tensor.Has(Type::kShape)) return std::nullopt;
  std::vector<DeclaredAxis> axes;
  for (const auto& dim : tensor.Child(Type::kShape).Children(Type::kDim)) {
    DeclaredAxis& axis = axes.emplace_back();
    const wire::Tag given = dim.Which({Type::kDimValue, Type::kDimParam});
    // Some exporters write -1 or "?" for an axis that they leave open.
    axis.fixed = given == Type::kDimValue && dim.Int(given) >= 0;
    if (axis.fixed) axis.size = dim.Int(given);
    if (given == Type::kDimParam && dim.Bytes(given) != "?") {
      axis.symbol = dim.Bytes(given);
    }
    axis.uninterpreted = dim.Except({Type::kDimValue, Type::kDimParam});
  }
  return axes;
}

absl::StatusOr<DeclaredType> ImportType(const wire::Message& value_info) {
  const wire::Message type = value_info.Child(ValueInfoProto::kType);
  if (type.Which(kKinds) != TypeProto::kTensor) {
    return Unsupported("a type other than tensor");
  }
  const int64_t code = ElementTypeOf(value_info);
  STRIDER_ASSIGN_OR_RETURN(const DType dtype, ImportDType(code));
  return DeclaredType{.dtype = dtype,
                      .axes = ImportAxes(value_info),
                      .uninterpreted = type.Except(kKinds),
                      .uninterpreted_info = value_info.Except(
                          {ValueInfoProto::kName, ValueInfoProto::kType}),
                      .is_float16 = code == TensorProto::kFloat16};
}

}  // namespace strider::model
