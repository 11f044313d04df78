#include "loofit/kernel.hpp"

#include "state.hpp"

namespace loofit::bindings {
namespace {

using namespace pybind11::literals;

Kernel kernel_named(const py::handle& name) {
  return named<Kernel>(name, {"gaussian", "epanechnikov", "tricube", "uniform"});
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

KernelEnsembleOptions ensemble_options(const py::dict& given, const Validation& validation) {
  using Options = KernelEnsembleOptions;
  Options options;
  read_field(given, "shrink", options.shrink);
  options.kernel = kernel_named(given["kernel"]);
  options.start = named<Options::Start>(given["start"], {"infinite", "range"});
  options.base = named<Options::Base>(given["base"], {"kernel", "linear"});
  options.terms = named<Options::Terms>(given["terms"], {"auto", "additive", "joint"});
  options.patience = given["patience"].cast<std::optional<Index>>();
  read_field(given, "damping", options.damping);
  read_field(given, "max_stages", options.max_stages);
  read_field(given, "exact", options.exact);
  read_field(given, "n_folds", options.n_folds);
  read_field(given, "seed", options.seed);
  options.folds = as_folds(given["folds"].cast<FoldArrays>());
  if (validation) {
    options.X_val = as_matrix(validation->first);
    options.y_val = as_span(validation->second);
  }
  return options;
}

py::dict from_stages(KernelStages fit, Index columns) {
  return py::dict("n_stages"_a = fit.n_stages, "shrink"_a = fit.shrink,
                  "bandwidths"_a = to_array(std::move(fit.bandwidths), {fit.n_stages, columns}),
                  "validation_loss"_a = to_array(std::move(fit.validation_loss)),
                  "feature_importances"_a = to_array(std::move(fit.feature_importances)),
                  "loo_predictions"_a = to_array(std::move(fit.loo_predictions)),
                  "null_error"_a = fit.null_error, "joint_share"_a = fit.joint_share);
}

/// Binds a function whose result has `models`.
template <class Fit, class Models>
auto ensemble_fit(Fit (*fit_by)(const KernelData&, const KernelEnsembleOptions&, const Execution&),
                  Models Fit::* models) {
  return [=](const Table& data, const py::dict& given, const Validation& validation, int threads,
             const py::object& progress) {
    const KernelEnsembleOptions options = ensemble_options(given, validation);
    const KernelData views = data.views();
    Fit fit = run_native(threads, progress, [&](const Execution& execution) {
      return fit_by(views, options, execution);
    });
    const py::object fitted = py::cast(fit.*models);
    return py::make_tuple(fitted, from_stages(std::move(fit), views.X.cols));
  };
}

py::dict fit_single(const Table& data, const Contiguous<double>& bandwidth, const py::str& kernel,
                    int degree, bool exact, int threads, const py::object& progress) {
  const KernelRegressionOptions options{as_vector(bandwidth), kernel_named(kernel), degree, exact};
  const KernelData views = data.views();
  KernelRegressionFit fit = run_native(threads, progress, [&](const Execution& execution) {
    return fit_kernel_regression(views, options, execution);
  });
  return py::dict("_model"_a = fit.model, "bandwidth"_a = to_array(std::move(fit.bandwidth)),
                  "loo_error"_a = fit.loo_error, "null_error"_a = fit.null_error,
                  "loo_predictions"_a = to_array(std::move(fit.loo_predictions)));
}

template <class... More>
struct Query {
  using Call = std::vector<double> (*)(const KernelModel&, MatrixView, More..., const Execution&);
};

/// Binds a query that gives a flat array, and may take more arguments.
template <class... More>
auto bound(typename Query<More...>::Call call) {
  return [call](const KernelModel& model, const Strided<double>& x, int threads, More... more) {
    const MatrixView queries = as_matrix(x);
    return to_array(run_native(threads, py::none(), [&](const Execution& execution) {
      return call(model, queries, more..., execution);
    }));
  };
}

py::tuple interval(const KernelModel& model, const Strided<double>& x, int threads, double level,
                   const std::optional<Contiguous<double>>& weights) {
  const MatrixView queries = as_matrix(x);
  const VectorView sample_weight = as_span(weights);
  return to_python(run_native(threads, py::none(), [&](const Execution& execution) {
    return predict_interval(model, queries, level, execution, sample_weight);
  }));
}

}  // namespace

void bind_kernel(py::module_ module) {
  py::class_<Table>(module, "Data")
      .def(py::init<Strided<double>, Contiguous<double>, std::optional<Contiguous<double>>,
                    std::optional<Contiguous<Index>>, Contiguous<Index>>());
  module.def("check_size", &check_kernel_size);
  module.def("fit_ensemble", ensemble_fit(fit_kernel_ensemble, &KernelEnsembleFit::model));
  module.def("fit_classifier", ensemble_fit(fit_kernel_classifier, &KernelClassifierFit::scores));
  module.def("fit_single", &fit_single);
  py::class_<KernelModel>(module, "Model")
      .def(py::init(
          [](const py::object& state) { return KernelModel(from_state<KernelParts>(state)); }))
      .def("state", [](const KernelModel& model) { return to_state(model.parts()); })
      .def("predict", bound(predict))
      .def("staged_predict", bound(staged_predict))
      .def("predict_gradient", bound(predict_gradient))
      .def("effective_neighbors", bound(effective_neighbors))
      .def("term_effects", bound(term_effects))
      .def("standard_errors", bound(standard_errors))
      .def("gradient_errors", bound(gradient_errors))
      .def("effect_errors", bound<Index>(effect_errors))
      .def("predict_interval", &interval);
}

}  // namespace loofit::bindings
