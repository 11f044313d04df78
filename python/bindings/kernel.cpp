#include "loofit/kernel.hpp"

#include <string>

#include "convert.hpp"

namespace loofit::bindings {
namespace {

using namespace pybind11::literals;

/// Calls visit(name, field) for every field of a model.
template <class Visit>
void for_fields(KernelModel& model, const Visit& visit) {
  visit("kernel", model.kernel);
  visit("truncated", model.truncated);
  visit("single", model.single);
  visit("degree", model.degree);
  visit("damping", model.damping);
  visit("intercept", model.intercept);
  visit("coef", model.coef);
  visit("y_scale", model.y_scale);
  visit("map_offsets", model.maps.offsets);
  visit("map_x", model.maps.x);
  visit("map_y", model.maps.y);
  visit("categorical", model.categorical);
  visit("features", model.features);
  visit("scales", model.scales);
  visit("centres", model.centres);
  visit("weights", model.weights);
  visit("stage_spans", model.stage_spans);
  visit("values", model.values);
  visit("noise_inputs", model.noise_inputs);
  visit("noise_offsets", model.noise.offsets);
  visit("noise_x", model.noise.x);
  visit("noise_y", model.noise.y);
  visit("noise_level", model.noise_level);
  visit("thin_mass", model.thin_mass);
  visit("scores", model.scores);
  visit("levels", model.levels);
}

template <class T>
py::object written(std::vector<T>& field) {
  return to_array(std::move(field));
}
py::object written(Kernel field) { return py::cast(static_cast<int>(field)); }
template <class T>
py::object written(T field) {
  return py::cast(field);
}

template <class T>
void read(const py::object& value, std::vector<T>& field) {
  const auto array = value.cast<Contiguous<T>>();
  if (array.ndim() != 1) throw py::value_error("not flat");
  field = as_vector(array);
}
void read(const py::object& value, Kernel& field) {
  field = static_cast<Kernel>(value.cast<int>());
}
template <class T>
void read(const py::object& value, T& field) {
  field = value.cast<T>();
}

py::dict to_state(KernelModel& model) {
  py::dict state;
  for_fields(model, [&](const char* name, auto& field) { state[name] = written(field); });
  return state;
}

/// Checks the types. The library checks the values.
KernelModel from_state(const py::object& state) {
  KernelModel model;
  for_fields(model, [&](const char* name, auto& field) {
    try {
      read(state[name], field);
    } catch (const std::bad_alloc&) {
      throw;
    } catch (const std::exception& error) {
      const auto* raised = dynamic_cast<const py::error_already_set*>(&error);
      if (raised != nullptr && raised->matches(PyExc_MemoryError)) throw;
      throw py::value_error(std::string("the fitted model is corrupt: its ") + name +
                            " is missing or of the wrong type");
    }
  });
  return model;
}

/// Keeps alive the arrays that its views refer to.
struct Table {
  Strided<double> x;
  Contiguous<double> y;
  std::optional<Contiguous<double>> weights;
  std::optional<Contiguous<Index>> groups;
  Contiguous<Index> categorical;

  [[nodiscard]] KernelData views() const {
    return {as_matrix(x), as_span(y), as_span(weights), as_span(groups), as_span(categorical)};
  }
};

using Validation = std::optional<std::pair<Strided<double>, Contiguous<double>>>;

py::dict fit_ensemble(const Table& data, const py::dict& given, const Validation& validation,
                      int threads, const py::object& progress) {
  using Options = KernelEnsembleOptions;
  Options options;
  read(given["shrink"], options.shrink);
  read(given["kernel"], options.kernel);
  options.start =
      given["from_range"].cast<bool>() ? Options::Start::range : Options::Start::infinite;
  options.base = given["linear"].cast<bool>() ? Options::Base::linear : Options::Base::kernel;
  read(given["patience"], options.patience);
  read(given["damping"], options.damping);
  read(given["max_stages"], options.max_stages);
  read(given["exact"], options.exact);
  read(given["n_folds"], options.n_folds);
  read(given["seed"], options.seed);
  options.folds = as_folds(given["folds"].cast<FoldArrays>());
  if (validation) {
    options.X_val = as_matrix(validation->first);
    options.y_val = as_span(validation->second);
  }
  const KernelData views = data.views();
  KernelEnsembleFit fit = run_native(threads, progress, [&](const Execution& execution) {
    return fit_kernel_ensemble(views, options, execution);
  });
  return py::dict(
      "_model"_a = to_state(fit.model), "n_stages"_a = fit.n_stages, "shrink"_a = fit.shrink,
      "bandwidths"_a = to_array(std::move(fit.bandwidths), {fit.n_stages, views.X.cols}),
      "validation_loss"_a = written(fit.validation_loss),
      "feature_importances"_a = written(fit.feature_importances));
}

py::dict fit_single(const Table& data, const Contiguous<double>& bandwidth, int kernel, int degree,
                    bool exact, int threads, const py::object& progress) {
  const KernelRegressionOptions options{as_vector(bandwidth), static_cast<Kernel>(kernel), degree,
                                        exact};
  const KernelData views = data.views();
  KernelRegressionFit fit = run_native(threads, progress, [&](const Execution& execution) {
    return fit_kernel_regression(views, options, execution);
  });
  return py::dict("_model"_a = to_state(fit.model), "bandwidth"_a = written(fit.bandwidth),
                  "loo_error"_a = fit.loo_error);
}

/// Returns call(model, queries, execution).
template <class Call>
auto query(const py::object& state, const Strided<double>& x, int threads, const Call& call) {
  const KernelModel model = from_state(state);
  const MatrixView queries = as_matrix(x);
  return run_native(threads, py::none(),
                    [&](const Execution& execution) { return call(model, queries, execution); });
}

using FlatQuery = std::vector<double> (*)(const KernelModel&, MatrixView, const Execution&);

void bind_query(py::module_& module, const char* name, FlatQuery call) {
  module.def(name, [call](const py::object& state, const Strided<double>& x, int threads) {
    return to_array(query(state, x, threads, call));
  });
}

}  // namespace

void bind_kernel(py::module_ module) {
  py::class_<Table>(module, "Data")
      .def(py::init<Strided<double>, Contiguous<double>, std::optional<Contiguous<double>>,
                    std::optional<Contiguous<Index>>, Contiguous<Index>>());
  module.def("check_size", &check_kernel_size);
  module.def("fit_ensemble", &fit_ensemble);
  module.def("fit_single", &fit_single);
  bind_query(module, "predict", predict);
  bind_query(module, "staged_predict", staged_predict);
  bind_query(module, "predict_gradient", predict_gradient);
  bind_query(module, "effective_neighbors", effective_neighbors);
  module.def("predict_interval", [](const py::object& state, const Strided<double>& x, double level,
                                    int threads) {
    KernelInterval bounds =
        query(state, x, threads,
              [level](const KernelModel& model, MatrixView queries, const Execution& execution) {
                return predict_interval(model, queries, level, execution);
              });
    return py::make_tuple(written(bounds.lower), written(bounds.upper));
  });
}

}  // namespace loofit::bindings
