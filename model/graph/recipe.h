// Spells out how something is made, so that plans for different input shapes,
// which each make their weights anew, can tell when those are the same:
//
//   std::string recipe = RecipeOf("slice", weights, ranges);
//
// Different parts never give the same bytes, provided that the first names the
// kinds of the others.

#ifndef STRIDER_MODEL_GRAPH_RECIPE_H_
#define STRIDER_MODEL_GRAPH_RECIPE_H_

#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <type_traits>
#include <utility>
#include <variant>

#include "strider/model/graph/constant.h"
#include "strider/quant/qparams.h"

namespace strider::model {

class RecipeWriter {
 public:
  template <typename... Parts>
  void operator()(const Parts&... parts) {
    (Add(parts), ...);
  }

  std::string text;

 private:
  void Add(const TensorType& type) { (*this)(type.dtype, type.shape.dims()); }
  void Add(const QParams& params) { (*this)(params.scale, params.zero_point); }
  void Add(std::monostate /*nothing*/) {}
  void Add(const ConstantPtr& constant) {
    Add(constant ? std::string_view(constant->recipe) : "");
  }
  // An address stands for what outlives every plan.
  template <typename T>
  void Add(const std::shared_ptr<T>& object) {
    Add(reinterpret_cast<uintptr_t>(object.get()));
  }
  template <typename T>
  void Add(const std::optional<T>& value) {
    Add(value.has_value());
    if (value) Add(*value);
  }
  template <typename A, typename B>
  void Add(const std::pair<A, B>& pair) {
    (*this)(pair.first, pair.second);
  }
  template <typename... T>
  void Add(const std::variant<T...>& value) {
    Add(value.index());
    std::visit(std::ref(*this), value);
  }
  template <typename T>
  void Add(const T& value) {
    if constexpr (requires { value.size(); }) {
      Add(value.size());
      if constexpr (std::is_same_v<typename T::value_type, char>) {
        text += value;
      } else {
        for (const auto& item : value) Add(item);
      }
    } else {
      static_assert(!std::is_pointer_v<T> &&
                    (std::is_same_v<T, float> ||
                     std::has_unique_object_representations_v<T>));
      text.append(reinterpret_cast<const char*>(&value), sizeof(T));
    }
  }
};

template <typename... Parts>
std::string RecipeOf(const char* name, const Parts&... parts) {
  RecipeWriter writer;
  writer(std::string_view(name), parts...);
  return std::move(writer.text);
}

}  // namespace strider::model

#endif  // STRIDER_MODEL_GRAPH_RECIPE_H_
