#include <array>
#include <string>

#include "convert.hpp"
#include "loofit/blockwise.hpp"
#include "loofit/elastic_net.hpp"

namespace loofit::bindings {
namespace {

using namespace pybind11::literals;

/// X as a view, with the arrays that keep it alive.
struct Features {
  /// Takes a float64 or float32 array, or a SciPy matrix in CSR or CSC format.
  explicit Features(const py::object& x) {
    if (py::isinstance<py::array_t<float>>(x)) {
      view = as_matrix(keep<Strided<float>>(x));
    } else if (py::isinstance<py::array>(x)) {
      view = as_matrix(keep<Strided<double>>(x));
    } else {
      const auto [rows, cols] = x.attr("shape").cast<std::pair<Index, Index>>();
      view = SparseView{rows,
                        cols,
                        x.attr("format").cast<std::string>() == "csr",
                        as_span(keep<Contiguous<Index>>(x.attr("indptr"))),
                        as_span(keep<Contiguous<Index>>(x.attr("indices"))),
                        as_span(keep<Contiguous<double>>(x.attr("data")))};
    }
  }

  template <class Array>
  Array keep(const py::object& values) {
    Array array(values);
    arrays.push_back(array);
    return array;
  }

  std::vector<py::object> arrays;
  FeatureView view;
};

struct Data {
  Data(const py::object& x, const py::object& y, const py::object& weights,
       const py::object& groups)
      : features(x), view{features.view, as_matrix(features.keep<Strided<double>>(y))} {
    if (!weights.is_none())
      view.sample_weight = as_span(features.keep<Contiguous<double>>(weights));
    if (!groups.is_none()) view.groups = as_span(features.keep<Contiguous<Index>>(groups));
  }

  Features features;
  LinearData view;
};

// Options arrive as the plain dictionaries of loofit._linear.options, which pickle.
ModelOptions model_options(const py::dict& given) {
  ModelOptions model;
  model.variant = given["corrected"].cast<bool>() ? Variant::corrected : Variant::naive;
  model.fit_intercept = given["fit_intercept"].cast<bool>();
  model.standardize = given["standardize"].cast<bool>();
  model.penalty_factor = as_vector(given["penalty_factor"].cast<Contiguous<double>>());
  model.positive = given["positive"].cast<bool>();
  model.max_features = given["max_features"].cast<std::optional<Index>>();
  return model;
}

LooMethod loo_method(bool exact) { return exact ? LooMethod::exact : LooMethod::closed_form; }

ElasticNetOptions search_options(const py::dict& given) {
  ElasticNetOptions options;
  options.model = model_options(given["model"]);
  options.l1 = as_vector(given["l1"].cast<Contiguous<double>>());
  options.l2 = as_vector(given["l2"].cast<Contiguous<double>>());
  options.loo = loo_method(given["exact"].cast<bool>());
  options.smoothing = given["smoothing"].cast<double>();
  options.rule = given["one_standard_error"].cast<bool>() ? Rule::one_standard_error : Rule::min;
  options.relax = given["relax"].cast<bool>();
  options.cv = as_folds(given["folds"].cast<FoldArrays>());
  options.copies_follow = given["copies_follow"].cast<bool>();
  return options;
}

py::dict to_python(ElasticNetPath&& path) {
  constexpr std::array kReasons = {"complete",     "l1_min",      "past_minimum",
                                   "max_features", "noise_floor", "step_limit"};
  return py::dict("n_features"_a = path.n_features, "l2"_a = path.l2,
                  "l1"_a = to_array(std::move(path.l1)),
                  "intercept"_a = to_array(std::move(path.intercept)),
                  "offsets"_a = to_array(std::move(path.offsets)),
                  "features"_a = to_array(std::move(path.features)),
                  "coefficients"_a = to_array(std::move(path.coefficients)),
                  "sampled_below"_a = path.sampled_below,
                  "stop_reason"_a = kReasons.at(static_cast<std::size_t>(path.stop_reason)));
}

py::list to_python(std::vector<ElasticNetFit> fits) {
  py::list out;
  for (ElasticNetFit& fit : fits) {
    py::list curves;
    for (LooCurve& curve : fit.curves) {
      curves.append(py::make_tuple(
          curve.l2, to_array(std::move(curve.l1)), to_array(std::move(curve.error)),
          to_array(std::move(curve.smoothed)), to_array(std::move(curve.standard_error))));
    }
    out.append(py::dict(
        "coef"_a = to_array(std::move(fit.coef)), "intercept"_a = fit.intercept, "l1"_a = fit.l1,
        "l2"_a = fit.l2, "loo_residuals"_a = to_array(std::move(fit.loo_residuals)),
        "loo_error"_a = fit.loo_error, "loo_standard_error"_a = fit.loo_standard_error,
        "cv_error"_a = fit.cv_error, "leverage"_a = to_array(std::move(fit.leverage)),
        "n_duplicates"_a = fit.n_duplicates,
        "held_out"_a =
            py::make_tuple(to_array(std::move(fit.held_out.errors)),
                           to_array(std::move(fit.held_out.weights)), fit.held_out.effective_size),
        "path"_a = to_python(std::move(fit.path)), "curves"_a = curves));
  }
  return out;
}

void bind_in_memory(py::module_& module) {
  module.def("fit",
             [](const Data& data, const py::dict& given, int threads, const py::object& progress) {
               const ElasticNetOptions options = search_options(given);
               return to_python(run_native(threads, progress, [&](const Execution& execution) {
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
  module.def("loo_residuals", [](const Data& data, const Contiguous<double>& l1, double l2,
                                 bool exact, const py::dict& given, bool relax, int threads) {
    const ModelOptions model = model_options(given);
    py::list out;
    for (auto& residuals : run_native(threads, py::none(), [&](const Execution& execution) {
           return loo_residuals(data.view, as_span(l1), l2, loo_method(exact), model, relax,
                                execution);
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
  module.def(
      "interval_half_width", [](const Contiguous<double>& errors, const Contiguous<double>& weights,
                                double effective_size, double level) {
        return interval_half_width({as_vector(errors), as_vector(weights), effective_size}, level);
      });
}

void bind_blockwise(py::module_& module) {
  using Values = std::vector<double>;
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
      .def(py::pickle(
          [](const Moments& m) {
            return py::make_tuple(m.n_features, m.n_targets, m.n_rows, m.weight, m.centred,
                                  m.origin, m.mean, m.scale, to_array(m.correlations));
          },
          [](const py::tuple& s) {
            return Moments{s[0].cast<Index>(),
                           s[1].cast<Index>(),
                           s[2].cast<Index>(),
                           s[3].cast<double>(),
                           s[4].cast<bool>(),
                           s[5].cast<Values>(),
                           s[6].cast<Values>(),
                           s[7].cast<Values>(),
                           as_vector(s[8].cast<Contiguous<double>>())};
          }));
  py::class_<BlockwiseSearch>(module, "BlockwiseSearch")
      .def(py::init([](const Moments& moments, const py::dict& given,
                       const std::vector<Contiguous<double>>& earlier_sums, int threads) {
        const ElasticNetOptions options = search_options(given);
        return run_native(threads, py::none(), [&](const Execution& execution) {
          auto search = std::make_unique<BlockwiseSearch>(moments, options, execution);
          for (const auto& sums : earlier_sums) search->update({as_vector(sums)}, execution);
          return search;
        });
      }))
      .def("has_chosen", &BlockwiseSearch::has_chosen)
      .def("curve_sums",
           [](const BlockwiseSearch& search, const Data& block, int threads) {
             return to_array(run_native(threads, py::none(), [&](const Execution& execution) {
               return search.curve_sums(block.view, execution).values;
             }));
           })
      .def("leave_out",
           [](const BlockwiseSearch& search, const Data& block, int threads) {
             BlockResiduals out = run_native(threads, py::none(), [&](const Execution& execution) {
               return search.leave_out(block.view, execution);
             });
             const std::vector<Index> shape = {block.view.y.rows, block.view.y.cols};
             return py::make_tuple(to_array(std::move(out.loo_residuals), shape),
                                   to_array(std::move(out.leverage), shape),
                                   to_array(std::move(out.sums.values)));
           })
      .def("finish", [](const BlockwiseSearch& search, const Contiguous<double>& sums) {
        return to_python(search.finish({as_vector(sums)}));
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
