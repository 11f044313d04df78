#include "linear/fit/block_pass.hpp"

#include <utility>

#include "data/dominance.hpp"
#include "linear/loo/leverage.hpp"
#include "support/validation.hpp"

namespace loofit {
namespace {

constexpr Index kWeightSums = 3, kEngines = 4;

void append(LooSums& sums, const ErrorSums& errors) {
  sums.values.insert(sums.values.end(), errors.sums.begin(), errors.sums.end());
}

LooSums starting_with_weights(const Dataset& data) {
  const UnitWeights weights = unit_weights(data);
  return {{weights.units, weights.total, weights.squares}, {}, {}};
}

/// Reads sums back in the order in which they were appended.
class SumsReader {
 public:
  explicit SumsReader(const LooSums& sums) : values_(sums.values) {
    const double* first = take(kWeightSums);
    weights = {first[0], first[1], first[2]};
    require(std::abs(weights.total - 1) < 1e-6,
            "the blocks do not hold the rows that the moments were taken from");
  }

  const double* take(Index size) {
    require(used_ + size <= values_.size, "the sums belong to another search");
    return values_.data + std::exchange(used_, used_ + size);
  }
  ErrorSums take_errors() {
    ErrorSums errors;
    errors.merge(take(ErrorSums::kSums));
    return errors;
  }
  void require_end() const { require(used_ == values_.size, "the sums belong to another search"); }

  UnitWeights weights;

 private:
  VectorView values_;
  Index used_ = 0;
};

/// The moments of the ordinary rows, and the dominant rows themselves.
LooSums set_apart(const Source& source, const Moments& all, Workers& workers) {
  const WeightedRows weighted(source.weights);
  Vector ordinary = source.weights;
  LooSums sums{{}, {{}}, {}};
  for (const Index row : Dominance(all.extremes).among(source.x, weighted.ids)) {
    const std::vector<double> record = source.record_of(row);
    sums.records[0].insert(sums.records[0].end(), record.begin(), record.end());
    ordinary[row] = 0;
  }
  sums.moments =
      moments_of(source.x, Table("y", source.y), WeightedRows(ordinary), all.centred, workers);
  return sums;
}

/// This block's part of the rows that calibrate the intervals, by position.
Ids interval_sample(const Dataset& data, Index all_rows) {
  const Index rows = data.units.weighted;
  if (rows == 0) return {};
  return block_sample(rows, all_rows, hash_entry(rows, data.source.y(data.units.rows[0], 0)));
}

}  // namespace

BlockPass::BlockPass(std::shared_ptr<const Moments> moments, ElasticNetOptions options,
                     PassRequest request, Workers& workers)
    : moments_(std::move(moments)),
      options_(std::move(options)),
      request_(std::move(request)),
      probes_(request_.items.size()) {
  const Index size = moments_->n_features;
  workers.parallel_for(length(probes_), flops(size, size, 20 * size), [&](Index i) {
    const PassRequest::Item& item = request_.items[i];
    require(item.target >= 0 && item.target < moments_->n_targets && item.l2 >= 0 &&
                (item.l1 || request_.kind == PassRequest::Kind::errors),
            "the request belongs to another search");
    Probe& probe = probes_[i];
    probe.candidate = std::make_unique<Candidate>(
        std::make_shared<Problem>(moments_, item.target), options_,
        CurveKey{item.l2, item.guarded ? Guard::guarded : Guard::plain}, workers);
    if (!item.l1) {
      probe.l1 = probe.candidate->grid.next_batch(std::numeric_limits<Index>::max(), workers);
      return;
    }
    probe.l1 = {*item.l1};
    probe.candidate->path.require_reach(*item.l1, workers);
    if (request_.kind == PassRequest::Kind::last)
      probe.sampler = probe.candidate->interval_sampler(*item.l1, workers);
  });
}

LooSums BlockPass::measure(const LinearData& block, Workers& workers) const {
  const Source source(block, moments_, request_.apart, workers);
  if (request_.kind == PassRequest::Kind::dominant_rows)
    return set_apart(source, *moments_, workers);
  std::optional<Dataset> data(std::in_place, source, 0, source.weights, IdSpan(), workers);
  LooSums sums = starting_with_weights(*data);
  for (Index i = 0; i < length(probes_); ++i) {
    const PassRequest::Item& item = request_.items[i];
    const Probe& probe = probes_[i];
    if (probe.l1.empty()) continue;
    if (data->target != item.target)
      data.emplace(source, item.target, source.weights, IdSpan(), workers);
    LooRouter router =
        item.l1 ? LooRouter(probe.candidate->on(*data)) : probe.candidate->curve_router(*data);
    for (const ErrorSums& errors : router.errors(probe.l1, workers)) append(sums, errors);
  }
  return sums;
}

void BlockPass::tell(const LooSums& all_blocks, std::vector<Search>& searches) const {
  SumsReader reader(all_blocks);

  for (Index i = 0; i < length(probes_); ++i) {
    const PassRequest::Item& item = request_.items[i];
    if (item.l1) {
      searches[item.target].tell({probes_[i].candidate->key, *item.l1}, reader.take_errors(),
                                 reader.weights);
      continue;
    }
    const Candidate& candidate = *probes_[i].candidate;
    ErrorCurve curve = searches[item.target].open(candidate.key);
    for (const double l1 : probes_[i].l1)
      candidate.tell(curve, l1, reader.take_errors(), reader.weights);
    searches[item.target].tell(std::move(curve));
  }
  reader.require_end();
}

BlockResiduals BlockPass::leave_out(const LinearData& block, Workers& workers) const {
  const Source source(block, moments_, request_.apart, workers);
  const Index rows = source.x.rows(), targets = length(probes_);
  require(request_.kind == PassRequest::Kind::last && targets == source.y.cols,
          "leave_out comes after the search has chosen");
  BlockResiduals out{std::vector<double>(rows * targets), std::vector<double>(rows * targets), {}};
  for (Index t = 0; t < targets; ++t) {
    const Probe& probe = probes_[t];
    const Dataset data(source, t, source.weights, {}, workers);
    const LooProblem loo = probe.candidate->on(data);
    const HeldOutResiduals exact(loo, probe.l1[0], workers);
    const Vector residuals = exact.values * data.problem->y_scale();
    const Vector leverage = leverage_of({loo, probe.l1[0]}, workers);
    for (Index i = 0; i < rows; ++i) {
      out.loo_residuals[data.units.rows[i] * targets + t] = residuals[i];
      out.leverage[data.units.rows[i] * targets + t] = leverage[i];
    }
    if (t == 0) out.sums = starting_with_weights(data);
    append(out.sums, errors_of(data, exact.values));
    for (Index e = 0; e < kEngines; ++e)
      out.sums.values.push_back(static_cast<double>(exact.engines.count(static_cast<Engine>(e))));
    const Ids sample = interval_sample(data, moments_->n_rows);
    const Ids sampled = picked(data.units.rows, sample);
    out.sums.records.push_back(probe.sampler.records(
        source.x, sampled, outcomes_of(data, sampled, gather(residuals, sample)), workers));
  }
  return out;
}

void BlockPass::report(const LooSums& all_blocks, std::vector<ElasticNetFit>& fits,
                       Workers& workers) const {
  SumsReader reader(all_blocks);
  require(all_blocks.records.size() == fits.size(), "the sums belong to another search");
  for (Index t = 0; t < length(fits); ++t) {
    const Probe& probe = probes_[t];
    report_error(reader.take_errors(), reader.weights, probe.candidate->path.problem().y_scale(),
                 fits[t]);
    for (Index e = 0; e < kEngines; ++e) {
      if (*reader.take(1) > 0) fits[t].loo_engines.push_back(static_cast<Engine>(e));
    }
    fits[t].intervals = probe.sampler.calibrate(all_blocks.records[t], workers);
  }
  reader.require_end();
}

}  // namespace loofit
