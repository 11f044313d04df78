#include "linear_types.hpp"

namespace loofit::bindings {
namespace {

using namespace pybind11::literals;

Family family_of(const py::handle& name) {
  return named<Family>(name, {"gaussian", "logistic", "poisson", "cox", "huber"});
}

Ties ties_of(const py::handle& name) { return named<Ties>(name, {"efron", "breslow"}); }

GlmOptions glm_options(const py::dict& given) {
  return {family_of(given["family"]), search_options(given["search"]), ties_of(given["ties"]),
          given["threshold"].cast<std::optional<double>>()};
}

/// Views, with the arrays that keep them alive. `outcome` is a loofit._glm.base.Outcome.
struct Rows {
  Rows(const py::object& x, const py::object& outcome)
      : features(x),
        view{features.view,
             span<double>(outcome.attr("y")),
             span<double>(outcome.attr("weights")),
             span<Index>(outcome.attr("groups")),
             span<double>(outcome.attr("offset")),
             span<double>(outcome.attr("event")),
             span<Index>(outcome.attr("strata"))} {}

  template <class T>
  Span<T> span(const py::object& values) {
    return values.is_none() ? Span<T>() : as_span(features.keep<Contiguous<T>>(values));
  }

  Features features;
  GlmData view;
};

py::dict from_fit(GlmFit fit) {
  py::list paths, baselines;
  for (ElasticNetPath& path : fit.paths) paths.append(to_python(std::move(path)));
  for (Baseline& baseline : fit.baselines)
    baselines.append(py::make_tuple(to_array(std::move(baseline.times)),
                                    to_array(std::move(baseline.log_hazard))));
  return py::dict("coef"_a = to_array(std::move(fit.coef)),
                  "intercept"_a = to_array(std::move(fit.intercept)), "l1"_a = fit.l1,
                  "l2"_a = fit.l2, "loo_predictors"_a = to_array(std::move(fit.loo_predictors)),
                  "loo_residuals"_a = to_array(std::move(fit.loo_residuals)),
                  "loo_error"_a = fit.loo_error, "loo_standard_error"_a = fit.loo_standard_error,
                  "loo_engine"_a = name_of(fit.loo_engine), "null_error"_a = fit.null_error,
                  "cv_error"_a = fit.cv_error, "leverage"_a = to_array(std::move(fit.leverage)),
                  "n_duplicates"_a = fit.n_duplicates, "paths"_a = paths,
                  "curves"_a = to_python(std::move(fit.curves)),
                  "intervals"_a = to_state(fit.intervals), "threshold"_a = fit.threshold,
                  "baselines"_a = baselines, "columns"_a = to_state(fit.columns));
}

void bind_blockwise(py::module_& module) {
  module.def("require_blockwise", [](const py::dict& given, Index features) {
    require_blockwise(glm_options(given), features);
  });
  module.def("moments", [](const Rows& block, const py::dict& given, int threads) {
    const GlmOptions options = glm_options(given);
    return run_native(threads, py::none(), [&](const Execution& execution) {
      return moments_of(block.view, options, execution);
    });
  });
  py::class_<GlmPass>(module, "Pass")
      .def("measure",
           [](const GlmPass& request, const Rows& block, int threads) {
             GlmBlock out = run_native(threads, py::none(), [&](const Execution& execution) {
               return measure(request, block.view, execution);
             });
             return py::make_tuple(to_array(std::move(out.loo_predictors)),
                                   to_array(std::move(out.loo_residuals)),
                                   to_array(std::move(out.leverage)), std::move(out.sums));
           })
      .def(pickled<GlmPass>());
  py::class_<BlockwiseGlm>(module, "BlockwiseSearch")
      .def(py::init([](const Moments& moments, const py::dict& given) {
        return BlockwiseGlm(moments, glm_options(given));
      }))
      .def("has_chosen", &BlockwiseGlm::has_chosen)
      .def("request", &BlockwiseGlm::request, py::return_value_policy::copy)
      .def("update",
           [](BlockwiseGlm& search, const LooSums& sums, int threads) {
             run_native(threads, py::none(),
                        [&](const Execution& execution) { search.update(sums, execution); });
           })
      .def("finish", [](const BlockwiseGlm& search, const LooSums& sums, int threads) {
        return from_fit(run_native(threads, py::none(), [&](const Execution& execution) {
          return search.finish(sums, execution);
        }));
      });
}

}  // namespace

void bind_glm(py::module_ module) {
  py::class_<Rows>(module, "Rows").def(py::init<const py::object&, const py::object&>());
  module.def("fit",
             [](const Rows& rows, const py::dict& given, int threads, const py::object& progress) {
               const GlmOptions options = glm_options(given);
               return from_fit(run_native(threads, progress, [&](const Execution& execution) {
                 return fit_glm(rows.view, options, execution);
               }));
             });
  module.def("means", [](const py::str& family, Index outputs, const Contiguous<double>& predictors,
                         const std::optional<Contiguous<double>>& offset) {
    return to_array(means_of(family_of(family), outputs, as_span(predictors), as_span(offset)));
  });
  module.def("interval", [](const py::str& name, const py::object& state,
                            const Contiguous<double>& means, const py::object& x, double level,
                            const std::optional<Contiguous<double>>& weights, int threads) {
    const Family family = family_of(name);
    const auto intervals = from_state<LinearIntervals>(state);
    const Features features(x);
    return to_python(run_native(threads, py::none(), [&](const Execution& execution) {
      return interval_around(family, intervals, as_span(means), features.view, level, execution,
                             as_span(weights));
    }));
  });
  module.def("concordance", [](const Rows& rows, const Contiguous<double>& risk) {
    return concordance(rows.view, as_span(risk));
  });
  module.def("partial_deviances",
             [](const Rows& rows, const Contiguous<double>& risk, const py::str& ties) {
               return to_array(partial_deviances(rows.view, as_span(risk), ties_of(ties)));
             });
  bind_blockwise(module);
}

}  // namespace loofit::bindings
