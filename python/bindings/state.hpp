// Plain C++ data as dictionaries of arrays and numbers, which pickle without naming a native class.
#pragma once

#include <array>
#include <string>
#include <type_traits>
#include <variant>

#include "convert.hpp"
#include "fields.hpp"

namespace loofit::bindings {

template <class T>
constexpr bool kIsVector = false;
template <class T>
constexpr bool kIsVector<std::vector<T>> = true;
template <class T>
constexpr bool kIsScalar = std::is_arithmetic_v<T> || std::is_same_v<T, std::optional<double>>;

template <class T>
py::object to_state(const T& value) {
  if constexpr (std::is_enum_v<T>) {
    return py::cast(static_cast<int>(value));
  } else if constexpr (kIsScalar<T>) {
    return py::cast(value);
  } else if constexpr (std::is_same_v<T, KernelComponent>) {
    py::object state = std::visit([](const auto& one) { return to_state(one); }, value);
    state["kind"] = std::array{"linear", "labels", "joint", "terms"}.at(value.index());
    return state;
  } else if constexpr (!kIsVector<T>) {
    py::dict state;
    std::apply([&](auto... field) { ((state[field.name] = to_state(value.*field.member)), ...); },
               fields_of(value));
    return state;
  } else if constexpr (std::is_arithmetic_v<typename T::value_type>) {
    return to_array(value);
  } else {
    py::list items;
    for (const auto& item : value) items.append(to_state(item));
    return items;
  }
}

template <class T>
T from_state(const py::handle& state);

template <class T>
void read_field(const py::handle& state, const char* name, T& field) {
  const auto corrupt = [name] {
    return py::value_error(std::string("the fitted model is corrupt: its ") + name +
                           " is missing or of the wrong type");
  };
  try {
    field = from_state<T>(state[name]);
  } catch (const py::error_already_set& error) {
    if (!error.matches(PyExc_Exception) || error.matches(PyExc_MemoryError)) throw;
    throw corrupt();
  } catch (const py::cast_error&) {
    throw corrupt();
  }
}

/// Checks the types. The library checks the values.
template <class T>
T from_state(const py::handle& state) {
  if constexpr (std::is_enum_v<T>) {
    return static_cast<T>(state.cast<int>());
  } else if constexpr (kIsScalar<T>) {
    return state.cast<T>();
  } else if constexpr (std::is_same_v<T, KernelComponent>) {
    const auto kind = state["kind"].cast<std::string>();
    if (kind == "joint") return from_state<JointComponent>(state);
    if (kind == "terms") return from_state<TermsComponent>(state);
    if (kind == "labels") return from_state<LabelComponent>(state);
    if (kind == "linear") return from_state<LinearComponent>(state);
    throw py::cast_error("unknown kind");
  } else if constexpr (!kIsVector<T>) {
    T value;
    std::apply([&](auto... field) { (read_field(state, field.name, value.*field.member), ...); },
               fields_of(value));
    return value;
  } else if constexpr (std::is_arithmetic_v<typename T::value_type>) {
    const auto array = state.cast<Contiguous<typename T::value_type>>();
    if (array.ndim() != 1) throw py::cast_error("not flat");
    return as_vector(array);
  } else {
    T items;
    for (const py::handle item : state) items.push_back(from_state<typename T::value_type>(item));
    return items;
  }
}

/// Makes a bound struct travel between processes.
template <class T>
auto pickled() {
  return py::pickle([](const T& value) { return to_state(value); },
                    [](const py::object& state) { return from_state<T>(state); });
}

}  // namespace loofit::bindings
