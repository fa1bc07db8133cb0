// An observer is not thread-safe, so its methods keep the GIL.

#include "python/native/bindings.h"
#include "strider/observers/catalog.h"
#include "strider/observers/observer.h"
#include "strider/observers/state_json.h"

namespace strider::python {
namespace {

Observer Create(const std::string& kind, const std::string& dtype,
                const std::optional<std::string>& qscheme, bool reduce_range,
                std::optional<int32_t> quant_min,
                std::optional<int32_t> quant_max, float eps,
                float averaging_constant, int ch_axis, int bins,
                double percentile) {
  ObserverOptions options = {
      DTypeNamed(dtype),  std::nullopt, reduce_range, quant_min, quant_max, eps,
      averaging_constant, ch_axis,      bins,         percentile};
  if (qscheme) options.qscheme = OrRaise(Named(kQSchemes, "qscheme", *qscheme));
  return OrRaise(
      Observer::Create(OrRaise(Named(kObserverKinds, "kind", kind)), options));
}

}  // namespace

void BindObservers(nb::module_& module) {
  using nb::literals::operator""_a;
  nb::class_<Observer>(module, "Observer")
      .def_static("create", Create, "kind"_a, "dtype"_a, "qscheme"_a.none(),
                  "reduce_range"_a, "quant_min"_a.none(), "quant_max"_a.none(),
                  "eps"_a, "averaging_constant"_a, "ch_axis"_a, "bins"_a,
                  "percentile"_a)
      .def_static("from_json",
                  [](const std::string& text) {
                    return OrRaise(ObserverFromJson(text));
                  })
      .def_static("load",
                  [](const nb::bytes& path) {
                    return OrRaise(LoadObserver(PathOf(path)));
                  })
      .def("to_json", ObserverToJson)
      .def("save",
           [](const Observer& self, const nb::bytes& path) {
             OrRaise(SaveObserver(PathOf(path), self));
           })
      .def("kind",
           [](const Observer& self) {
             return Find(kObserverKinds, self.state().kind)->name;
           })
      .def("observe",
           [](Observer& self, Context& context, const Array& batch) {
             OrRaise(self.Observe(context, ViewOf(batch)));
           })
      .def("merge", [](Observer& self,
                       const Observer& other) { OrRaise(self.Merge(other)); })
      .def("reset", &Observer::Reset)
      .def("ranges",
           [](const Observer& self) {
             nb::list ranges;
             for (const auto [min, max] : self.state().ranges)
               ranges.append(nb::make_tuple(min, max));
             return ranges;
           })
      .def("qparams", [](const Observer& self) {
        nb::list pairs;
        for (const auto [scale, zero_point] : self.CalculateQParams().params)
          pairs.append(nb::make_tuple(scale, zero_point));
        return pairs;
      });
}

}  // namespace strider::python
