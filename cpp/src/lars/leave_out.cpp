#include "lars/leave_out.hpp"

#include <algorithm>

#include "lars/exact_loo.hpp"

namespace loofit {
namespace {

void add_losses(const Dataset& data, Index first, Index last, const double* residuals,
                Losses& losses) {
  const Units& units = data.units;
  const Index singles = std::clamp(units.singles, first, last);
  if (singles > first) losses.add_rows(singles - first, residuals, &data.shares[first]);
  for (Index unit = singles; unit < last; ++unit) {
    double loss = 0;
    for (Index at = units.start(unit); at < units.start(unit + 1); ++at) {
      const double residual = residuals[at - units.start(first)];
      if (data.shares[at] > 0) loss += data.shares[at] * residual * residual;
    }
    losses.add_unit(loss, data.share_of(unit));
  }
}

}  // namespace

UnitWeights unit_weights(const Dataset& data) {
  UnitWeights weights;
  for (Index unit = 0; unit < data.units.weighted; ++unit) {
    weights.add(unit < data.units.singles ? data.shares[unit] : data.share_of(unit));
  }
  return weights;
}

Losses losses_of(const Dataset& data, const Vector& residuals) {
  Losses losses;
  add_losses(data, 0, data.units.weighted, residuals.data(), losses);
  return losses;
}

LeaveOut::LeaveOut(const Dataset& data, const PathSolver& path, const ModelOptions& model,
                   LooMethod method, bool relax, double caution)
    : data_(data), path_(path), model_(model), relax_(relax) {
  if (method == LooMethod::closed_form)
    closed_form_ = std::make_unique<ClosedForm>(data, path, caution);
}

std::vector<Losses> LeaveOut::losses(VectorView l1, Workers& workers) {
  std::vector<Losses> by_lane(kResidualLanes * l1.size), total(l1.size);
  run(
      l1, data_.units.weighted,
      [&](Index lane, Index point, Index first, Index last, const double* residuals) {
        add_losses(data_, first, last, residuals, by_lane[lane * l1.size + point]);
      },
      workers);
  for (Index i = 0; i < count(by_lane); ++i) total[i % l1.size].merge(by_lane[i].sums.data());
  return total;
}

Matrix LeaveOut::residuals(VectorView l1, Workers& workers) {
  Matrix all(data_.y.size(), l1.size);
  run(
      l1, data_.units.size(),
      [&](Index /*lane*/, Index point, Index first, Index last, const double* residuals) {
        std::copy_n(residuals, data_.units.rows_of(first, last).size,
                    &all(data_.units.start(first), point));
      },
      workers);
  return all;
}

void LeaveOut::run(VectorView l1, Index unit_count, const ResidualSink& sink, Workers& workers) {
  const Units& units = data_.units;
  const std::vector<Ids> unsafe =
      closed_form_ ? closed_form_->evaluate(l1, sink, workers) : std::vector<Ids>();
  std::vector<Ids> to_refit(l1.size, id_range(units.small, units.weighted));
  Vector residuals(data_.y.size());
  for (Index point = 0; point < l1.size; ++point) {
    Ids exact = closed_form_ ? unsafe[point] : id_range(0, units.small);
    for (Index unit = units.weighted; unit < unit_count; ++unit) exact.push_back(unit);
    if (exact.empty()) continue;
    const auto solve = [&](double at, IdSpan some) {
      const FitPoint fit{data_, path_.penalty(), at / path_.penalty().unit, path_.solution_at(at),
                         relax_};
      if (fit.is_undecidable()) {
        for (const Index unit : some) residuals[units.start(unit)] = std::nan("");
        return;
      }
      (fit.prefers_dual() ? leave_out_by_dual : leave_out_by_pivots)(fit, some, residuals, workers);
    };
    const auto failed = [&](Index unit) { return std::isnan(residuals[units.start(unit)]); };
    solve(l1[point], exact);
    if (l1[point] == 0 && path_.penalty().l2 == 0) {
      // Least squares cannot predict a row of leverage 1, but the lasso's limit can.
      Ids undefined;
      std::copy_if(exact.begin(), exact.end(), std::back_inserter(undefined), failed);
      if (!undefined.empty()) solve(1e-7 * path_.last_segment_l1(), undefined);
    }
    for (Index i = 0; i < count(exact);) {
      const Index first = exact[i++];
      if (failed(first)) {
        to_refit[point].push_back(first);
        continue;
      }
      Index last = first + 1;
      for (; i < count(exact) && exact[i] == last && !failed(last); ++i) ++last;
      sink(0, point, first, last, &residuals[units.start(first)]);
    }
  }
  refit(l1, to_refit, sink, workers);
}

// One path per unit serves all the penalties at which it is wanted.
void LeaveOut::refit(VectorView l1, const std::vector<Ids>& units, const ResidualSink& sink,
                     Workers& workers) {
  std::map<Index, Ids> points_by_unit;
  for (Index point = 0; point < l1.size; ++point) {
    for (const Index unit : units[point]) points_by_unit[unit].push_back(point);
  }
  const std::vector<std::pair<Index, Ids>> jobs(points_by_unit.begin(), points_by_unit.end());
  const Index lanes = std::min(count(jobs), kResidualLanes);
  const Index size = data_.problem->size();
  const Index room = data_.source.has_moments() ? std::min<Index>(2'000'000 / size / size, 64) : 10;
  for (const auto& job : jobs) {
    if (count(kept_refits_) < room) kept_refits_[job.first];
  }
  workers.parallel_for(lanes, flops(count(jobs), 1000 + size, 100 * size), [&](Index lane) {
    for (Index job = lane; job < count(jobs); job += lanes) {
      const auto& [unit, points] = jobs[job];
      const IdSpan rows = data_.units.rows_of(unit);
      Matrix residuals(rows.size, count(points));
      std::unique_ptr<Refit> passing;
      const auto kept = kept_refits_.find(unit);
      auto& path = kept != kept_refits_.end() ? kept->second : passing;
      if (!path) path = Refit::without_unit(data_, unit, model_, path_.penalty().l2, workers);
      path->predict(as_std(gather(as_eigen(l1), points)), relax_, rows,
                    [&](Index first, const Matrix& block) {
                      residuals.middleRows(first, block.rows()) = block;
                    });
      for (Index i = 0; i < count(points); ++i)
        sink(lane, points[i], unit, unit + 1, &residuals(0, i));
    }
  });
}

}  // namespace loofit
