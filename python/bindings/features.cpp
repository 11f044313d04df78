#include "features.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <cstring>
#include <limits>
#include <string>

namespace loofit::bindings {
namespace {

using Converter = double (*)(const char*);

/// IEEE 754 half precision.
struct Half {
  explicit operator double() const {
    const unsigned exponent = (unsigned{bits} >> 10U) & 31U, fraction = bits & 1023U;
    double size = exponent == 0 ? std::ldexp(fraction, -24)
                                : std::ldexp(fraction + 1024, static_cast<int>(exponent) - 25);
    if (exponent == 31)
      size = fraction == 0 ? std::numeric_limits<double>::infinity() : std::nan("");
    return (bits >> 15U) == 0 ? size : -size;
  }

  std::uint16_t bits;
};

template <class T>
double converted(const char* address) {
  T value;
  std::memcpy(&value, address, sizeof value);
  return static_cast<double>(value);
}

template <class T>
double swapped(const char* address) {
  std::array<char, sizeof(T)> bytes{};
  std::reverse_copy(address, address + sizeof(T), bytes.begin());
  return converted<T>(bytes.data());
}

/// For the first of the types that has the size of `dtype`.
template <class... Types>
Converter converter_among(const py::dtype& dtype) {
  const bool native = dtype.attr("isnative").cast<bool>();
  for (const auto& [size, converter] : {std::pair<Index, Converter>(
           sizeof(Types), native ? converted<Types> : swapped<Types>)...}) {
    if (size == dtype.itemsize()) return converter;
  }
  throw py::type_error("X holds numbers of an unknown size");
}

Converter converter_for(const py::dtype& dtype) {
  if (dtype.kind() == 'f') return converter_among<Half, float, double, long double>(dtype);
  if (dtype.kind() == 'i')
    return converter_among<std::int8_t, std::int16_t, std::int32_t, std::int64_t>(dtype);
  if (dtype.kind() != 'u' && dtype.kind() != 'b') throw py::type_error("X does not hold numbers");
  return converter_among<std::uint8_t, std::uint16_t, std::uint32_t, std::uint64_t>(dtype);
}

FeatureView dense_view(const py::array& x) {
  if (x.ndim() != 2) throw py::value_error("expected a two-dimensional array");
  if (x.attr("flags").attr("aligned").cast<bool>()) {
    if (py::isinstance<py::array_t<double>>(x)) return as_matrix(Strided<double>(x));
    if (py::isinstance<py::array_t<float>>(x)) return as_matrix(Strided<float>(x));
  }
  return ConvertedView{static_cast<const char*>(x.data()),
                       x.shape(0),
                       x.shape(1),
                       x.strides(0),
                       x.strides(1),
                       converter_for(x.dtype())};
}

template <class Id>
FeatureView sparse_view(const py::object& x, Features& owner) {
  const auto [rows, cols] = x.attr("shape").cast<std::pair<Index, Index>>();
  return BasicSparseView<Id>{rows,
                             cols,
                             x.attr("format").cast<std::string>() == "csr",
                             as_span(owner.keep<Contiguous<Id>>(x.attr("indptr"))),
                             as_span(owner.keep<Contiguous<Id>>(x.attr("indices"))),
                             as_span(owner.keep<Contiguous<double>>(x.attr("data")))};
}

}  // namespace

Features::Features(const py::object& x) {
  if (py::isinstance<py::array>(x)) {
    view = dense_view(keep<py::array>(x));
    return;
  }
  using Narrow = py::array_t<std::int32_t>;
  const bool narrow =
      py::isinstance<Narrow>(x.attr("indices")) && py::isinstance<Narrow>(x.attr("indptr"));
  view = narrow ? sparse_view<std::int32_t>(x, *this) : sparse_view<Index>(x, *this);
}

Data::Data(const py::object& x, const py::object& y, const py::object& weights,
           const py::object& groups)
    : features(x), view{features.view, as_matrix(features.keep<Strided<double>>(y))} {
  if (!weights.is_none()) view.sample_weight = as_span(features.keep<Contiguous<double>>(weights));
  if (!groups.is_none()) view.groups = as_span(features.keep<Contiguous<Index>>(groups));
}

}  // namespace loofit::bindings
