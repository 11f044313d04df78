#include "loofit/blockwise.hpp"

#include <utility>

#include "api/linear_options.hpp"
#include "data/dominance.hpp"
#include "linear/fit/block_pass.hpp"
#include "linear/fit/far_end.hpp"
#include "support/validation.hpp"

namespace loofit {
namespace {

PassRequest::Item item_for(Index target, CurveKey curve, std::optional<double> l1) {
  return {target, curve.l2, curve.guard == Guard::guarded, l1};
}

/// All that the searches ask for now or may ask for next, or else their choices.
PassRequest request_of(const std::vector<Search>& searches, const ElasticNetOptions& options,
                       RowsApart apart) {
  PassRequest pass{PassRequest::Kind::errors, {}, std::move(apart)};
  for (Index target = 0; target < length(searches); ++target) {
    const Search::Request request = searches[target].next().value_or(Search::Request());
    for (const auto* curves : {&request.curves, &request.spare_curves}) {
      for (const CurveKey& curve : *curves) pass.items.push_back(item_for(target, curve, {}));
    }
    for (const Choice& rival : request.finalists)
      pass.items.push_back(item_for(target, rival.curve, rival.l1));
  }
  if (!pass.items.empty()) return pass;
  pass.kind = PassRequest::Kind::last;
  for (Index target = 0; target < length(searches); ++target) {
    const Choice choice = choice_of(searches[target].result(), options);
    pass.items.push_back(item_for(target, choice.curve, choice.l1));
  }
  return pass;
}

std::shared_ptr<const Moments> checked(Moments moments, const ElasticNetOptions& options) {
  require_usable(moments, options.model.fit_intercept);
  require_blockwise(options, moments.n_features);
  require_two_units(moments.n_rows, {});
  return std::make_shared<Moments>(std::move(moments));
}

}  // namespace

void require_blockwise(const ElasticNetOptions& options, Index n_features) {
  require(n_features <= kMaxBlockwiseFeatures, "X has ", n_features,
          " columns, too many for a Gram matrix; the limit for a blockwise fit is ",
          kMaxBlockwiseFeatures);
  require(!has_cv(options), "cv cannot be used blockwise: its splits need the rows in memory");
  require_valid(options, n_features);
  require_unbounded(options.model);
}

Moments moments_of(const LinearData& block, bool fit_intercept, const Execution& execution) {
  require_blockwise({}, shape_of(block.x).second);
  Workers workers(execution);
  const Table x("X", block.x, workers);
  const WeightedRows rows(checked_weights(block, x, Extent::block));
  Moments moments = moments_of(x, Table("y", block.y), rows, fit_intercept, workers);
  if (moments.n_rows > 0) moments.extremes = extremes_of(x, rows.ids, workers);
  return moments;
}

Moments merge(const Moments& first, const Moments& second) {
  require_valid(first);
  require_valid(second);
  require(first.n_features == second.n_features && first.n_targets == second.n_targets &&
              first.centred == second.centred,
          "moments of different columns or with different fit_intercept cannot be merged");
  require(first.weight + second.weight <= kLargestValue, "sample_weight sums to more than ",
          kLargestValue);
  Moments both = pooled(first, second, 1);
  if (first.extremes.size() == second.extremes.size())
    both.extremes = merged_extremes(first.extremes, second.extremes);
  return both;
}

LooSums merge(const LooSums& first, const LooSums& second) {
  require(
      first.values.size() == second.values.size() && first.records.size() == second.records.size(),
      "sums of different searches cannot be merged");
  LooSums both{as_std(as_eigen(first.values) + as_eigen(second.values)), first.records, {}};
  for (Index i = 0; i < length(both.records); ++i) {
    both.records[i].insert(both.records[i].end(), second.records[i].begin(),
                           second.records[i].end());
  }
  if (first.moments.n_features > 0) both.moments = merge(first.moments, second.moments);
  return both;
}

BlockwisePass::BlockwisePass(Moments moments, ElasticNetOptions options, PassRequest request,
                             const Execution& execution) {
  auto shared = checked(std::move(moments), options);
  Workers workers(execution);
  pass_ = std::make_shared<BlockPass>(std::move(shared), std::move(options), std::move(request),
                                      workers);
}

LooSums BlockwisePass::curve_sums(const LinearData& block, const Execution& execution) const {
  Workers workers(execution);
  return pass_->measure(block, workers);
}

BlockResiduals BlockwisePass::leave_out(const LinearData& block, const Execution& execution) const {
  Workers workers(execution);
  return pass_->leave_out(block, workers);
}

struct BlockwiseSearch::State {
  std::shared_ptr<const Moments> moments;
  ElasticNetOptions options;
  std::vector<Search> searches;
};

BlockwiseSearch::BlockwiseSearch(Moments moments, ElasticNetOptions options,
                                 const Execution& execution)
    : state_(std::make_unique<State>(State{checked(std::move(moments), options), options, {}})) {
  Workers workers(execution);
  for (Index target = 0; target < state_->moments->n_targets; ++target) {
    const Problem problem(state_->moments, target);
    const FarEnd far_end = look_at_far_end(problem, options.model, nullptr, workers);
    if (far_end.beyond_gram && demands_least_squares(options)) {
      give_up(
          "the columns of X are too nearly collinear for least squares from their moments. Fit the "
          "rows in memory, or give a penalty");
    }
    state_->searches.emplace_back(search_space(problem, options, far_end));
  }
  PassRequest request = Dominance(state_->moments->extremes).any()
                            ? PassRequest{PassRequest::Kind::dominant_rows, {}, {}}
                            : request_of(state_->searches, options, {});
  pass_ =
      std::make_shared<BlockPass>(state_->moments, std::move(options), std::move(request), workers);
}

BlockwiseSearch::~BlockwiseSearch() = default;

const PassRequest& BlockwiseSearch::request() const { return pass_->request(); }

bool BlockwiseSearch::has_chosen() const { return request().kind == PassRequest::Kind::last; }

void BlockwiseSearch::update(const LooSums& all_blocks, const Execution& execution) {
  require(!has_chosen(), "update comes before the search has chosen");
  std::vector<Search> searches = state_->searches;
  RowsApart apart = request().apart;
  if (request().kind == PassRequest::Kind::dominant_rows) {
    require(all_blocks.records.size() == 1, "the sums belong to another search");
    apart = {all_blocks.moments, all_blocks.records[0]};
  } else {
    pass_->tell(all_blocks, searches);
  }
  Workers workers(execution);
  pass_ =
      std::make_shared<BlockPass>(state_->moments, state_->options,
                                  request_of(searches, state_->options, std::move(apart)), workers);
  state_->searches = std::move(searches);
}

std::vector<ElasticNetFit> BlockwiseSearch::finish(const LooSums& all_blocks,
                                                   const Execution& execution) const {
  require(has_chosen(), "finish comes after the search has chosen");
  Workers workers(execution);
  std::vector<ElasticNetFit> fits;
  for (Index target = 0; target < length(state_->searches); ++target) {
    Search::Result result = state_->searches[target].result();
    Candidate chosen(std::make_shared<Problem>(state_->moments, target), state_->options,
                     choice_of(result, state_->options).curve, workers);
    chosen.grid.next_batch(std::numeric_limits<Index>::max(), workers);
    fits.push_back(describe(chosen, std::move(result), workers));
  }
  pass_->report(all_blocks, fits, workers);
  return fits;
}

}  // namespace loofit
