#include <array>
#include <string>

#include "linear_types.hpp"

namespace loofit::bindings {
namespace {

using namespace pybind11::literals;

ModelOptions model_options(const py::dict& given) {
  ModelOptions model;
  model.variant = named<Variant>(given["variant"], {"naive", "corrected"});
  model.fit_intercept = given["fit_intercept"].cast<bool>();
  model.standardize = given["standardize"].cast<bool>();
  model.penalty_factor = as_vector(given["penalty_factor"].cast<Contiguous<double>>());
  model.positive = given["positive"].cast<bool>();
  model.max_features = given["max_features"].cast<std::optional<Index>>();
  model.lower = as_vector(given["lower"].cast<Contiguous<double>>());
  model.upper = as_vector(given["upper"].cast<Contiguous<double>>());
  return model;
}

LooMethod loo_method(const py::handle& name) {
  return named<LooMethod>(name, {"closed-form", "exact"});
}

}  // namespace

ElasticNetOptions search_options(const py::dict& given) {
  ElasticNetOptions options;
  options.model = model_options(given["model"]);
  options.l1 = as_vector(given["l1"].cast<Contiguous<double>>());
  options.l2 = as_vector(given["l2"].cast<Contiguous<double>>());
  options.loo = loo_method(given["loo"]);
  options.smoothing = given["smoothing"].cast<double>();
  options.rule = named<Rule>(given["rule"], {"min", "1se"});
  options.relax = given["relax"].cast<bool>();
  options.cv = as_folds(given["folds"].cast<FoldArrays>());
  options.n_folds = given["n_folds"].cast<std::optional<Index>>();
  return options;
}

py::dict to_python(ElasticNetPath&& path) {
  constexpr std::array kStopReasons = {"complete", "l1_min", "past_minimum", "max_features",
                                       "noise_floor"};
  return py::dict(
      "n_features"_a = path.n_features, "l2"_a = path.l2, "l1"_a = to_array(std::move(path.l1)),
      "intercept"_a = to_array(std::move(path.intercept)),
      "offsets"_a = to_array(std::move(path.offsets)),
      "features"_a = to_array(std::move(path.features)),
      "coefficients"_a = to_array(std::move(path.coefficients)),
      "sampled_below"_a = path.sampled_below, "scales"_a = to_array(std::move(path.scales)),
      "stop_reason"_a = kStopReasons.at(static_cast<std::size_t>(path.stop_reason)));
}

py::list to_python(std::vector<LooCurve> curves) {
  py::list out;
  for (LooCurve& curve : curves) {
    out.append(py::make_tuple(curve.l2, to_array(std::move(curve.l1)),
                              to_array(std::move(curve.error)), to_array(std::move(curve.smoothed)),
                              to_array(std::move(curve.standard_error))));
  }
  return out;
}

namespace {

py::list from_fits(std::vector<ElasticNetFit> fits) {
  py::list out;
  for (ElasticNetFit& fit : fits) {
    py::list engines;
    for (const Engine engine : fit.loo_engines) engines.append(name_of(engine));
    out.append(py::dict(
        "coef"_a = to_array(std::move(fit.coef)), "intercept"_a = fit.intercept, "l1"_a = fit.l1,
        "l2"_a = fit.l2, "loo_residuals"_a = to_array(std::move(fit.loo_residuals)),
        "loo_error"_a = fit.loo_error, "loo_standard_error"_a = fit.loo_standard_error,
        "cv_error"_a = fit.cv_error, "leverage"_a = to_array(std::move(fit.leverage)),
        "n_duplicates"_a = fit.n_duplicates, "loo_engines"_a = py::tuple(engines),
        "intervals"_a = to_state(fit.intervals), "path"_a = to_python(std::move(fit.path)),
        "curves"_a = to_python(std::move(fit.curves)), "null_error"_a = fit.null_error,
        "columns"_a = to_state(fit.columns)));
  }
  return out;
}

/// For each penalty, its knot and how far it lies towards the next.
py::tuple locate(const Contiguous<double>& knots, double sampled_below,
                 const std::string& stop_reason, const Contiguous<double>& wanted) {
  ElasticNetPath path;
  path.l1 = as_vector(knots);
  path.sampled_below = sampled_below;
  if (stop_reason == "noise_floor") path.stop_reason = StopReason::noise_floor;
  std::vector<Index> above;
  std::vector<double> fractions;
  for (const double penalty : as_span(wanted)) {
    const auto [knot, fraction] = path.locate(penalty);
    above.push_back(knot);
    fractions.push_back(fraction);
  }
  return py::make_tuple(to_array(std::move(above)), to_array(std::move(fractions)));
}

void bind_in_memory(py::module_& module) {
  module.def("fit",
             [](const Data& data, const py::dict& given, int threads, const py::object& progress) {
               const ElasticNetOptions options = search_options(given);
               return from_fits(run_native(threads, progress, [&](const Execution& execution) {
                 return fit_elastic_net(data.view, options, execution);
               }));
             });
  module.def("path",
             [](const Data& data, double l2, const py::dict& given, double l1_min, int threads) {
               const ModelOptions model = model_options(given);
               return to_python(run_native(threads, py::none(), [&](const Execution& execution) {
                 return enet_path(data.view, l2, model, l1_min, execution);
               }));
             });
  module.def(
      "loo_residuals", [](const Data& data, const Contiguous<double>& l1, double l2,
                          const py::str& name, const py::dict& given, bool relax, int threads) {
        const LooMethod method = loo_method(name);
        const ModelOptions model = model_options(given);
        py::list out;
        for (auto& residuals : run_native(threads, py::none(), [&](const Execution& execution) {
               return loo_residuals(data.view, as_span(l1), l2, method, model, relax, execution);
             })) {
          out.append(to_array(std::move(residuals)));
        }
        return out;
      });
  module.def("predict", [](const py::object& x, const Strided<double>& coef,
                           const Contiguous<double>& intercept, int threads) {
    const Features features(x);
    const MatrixView coef_view = as_matrix(coef);
    return to_array(run_native(threads, py::none(), [&](const Execution& execution) {
      return predict_linear(features.view, coef_view, as_span(intercept), execution);
    }));
  });
  module.def("find_copies",
             [](const Data& data, const Contiguous<Index>& categorical, int threads) {
               return to_array(run_native(threads, py::none(), [&](const Execution& execution) {
                 return find_copies(data.view, as_span(categorical), execution);
               }));
             });
  module.def("locate", &locate);
  module.def("check_size", [](Index rows, Index columns, const py::str& storage) {
    check_linear_size(rows, columns, named<Storage>(storage, {"dense", "sparse"}));
  });
}

void bind_blockwise(py::module_& module) {
  module.def("require_blockwise", [](const py::dict& given, Index features) {
    require_blockwise(search_options(given), features);
  });
  py::class_<Moments>(module, "Moments")
      .def(py::init([](const Data& block, bool fit_intercept, int threads) {
        return run_native(threads, py::none(), [&](const Execution& execution) {
          return moments_of(block.view, fit_intercept, execution);
        });
      }))
      .def("merge", py::overload_cast<const Moments&, const Moments&>(&merge))
      .def(pickled<Moments>());
  py::class_<LooSums>(module, "LooSums")
      .def("merge", py::overload_cast<const LooSums&, const LooSums&>(&merge))
      .def(pickled<LooSums>());
  py::class_<PassRequest>(module, "PassRequest").def(pickled<PassRequest>());
  py::class_<BlockwisePass>(module, "BlockwisePass")
      .def(py::init([](const Moments& moments, const py::dict& given, const PassRequest& request,
                       int threads) {
        const ElasticNetOptions options = search_options(given);
        return run_native(threads, py::none(), [&](const Execution& execution) {
          return BlockwisePass(moments, options, request, execution);
        });
      }))
      .def("curve_sums",
           [](const BlockwisePass& pass, const Data& block, int threads) {
             return run_native(threads, py::none(), [&](const Execution& execution) {
               return pass.curve_sums(block.view, execution);
             });
           })
      .def("leave_out", [](const BlockwisePass& pass, const Data& block, int threads) {
        BlockResiduals out = run_native(threads, py::none(), [&](const Execution& execution) {
          return pass.leave_out(block.view, execution);
        });
        return py::make_tuple(to_array(std::move(out.loo_residuals)),
                              to_array(std::move(out.leverage)), std::move(out.sums));
      });
  py::class_<BlockwiseSearch>(module, "BlockwiseSearch")
      .def(py::init([](const Moments& moments, const py::dict& given, int threads) {
        const ElasticNetOptions options = search_options(given);
        return run_native(threads, py::none(), [&](const Execution& execution) {
          return std::make_unique<BlockwiseSearch>(moments, options, execution);
        });
      }))
      .def("has_chosen", &BlockwiseSearch::has_chosen)
      .def("request", &BlockwiseSearch::request, py::return_value_policy::copy)
      .def("update",
           [](BlockwiseSearch& search, const LooSums& sums, int threads) {
             run_native(threads, py::none(),
                        [&](const Execution& execution) { search.update(sums, execution); });
           })
      .def("finish", [](const BlockwiseSearch& search, const LooSums& sums, int threads) {
        return from_fits(run_native(threads, py::none(), [&](const Execution& execution) {
          return search.finish(sums, execution);
        }));
      });
}

}  // namespace

void bind_linear(py::module_ module) {
  py::class_<Data>(module, "Data")
      .def(py::init<const py::object&, const py::object&, const py::object&, const py::object&>());
  bind_in_memory(module);
  bind_blockwise(module);
}

}  // namespace loofit::bindings
