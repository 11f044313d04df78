// Cox's partial likelihood, over that of a model which ranks every event first. It is no sum over
// rows: an event's share is the logarithm of the risk set's total risk over its own.

#include <tuple>

#include "linalg/running_sum.hpp"
#include "loss/families.hpp"

namespace loofit {
namespace {

Index stratum_of(const GlmData& data, Index row) {
  return data.strata.empty() ? 0 : data.strata[row];
}

class Cox final : public LossOf<Cox> {
 public:
  Cox(const GlmData& data, Ties ties) : ties_(ties), order_(by_descending_time(data)) {
    for (const double event : data.event) kinds.push_back(static_cast<Index>(event));
    for (Index at = 0; at < length(order_); ++at) {
      const Index row = order_[at], before = order_[std::max<Index>(at - 1, 0)];
      const bool opens = at == 0 || stratum_of(data, row) != stratum_of(data, before);
      if (opens || (data.y[row] != data.y[before] && kinds[before] == 1))
        steps_.push_back({at, at, at, opens});
      steps_.back().end = at + 1;
      if (kinds[row] == 0) steps_.back().first_event = at + 1;
    }
    traits.can_separate = traits.ignores_level = true;
    traits.contraction = 10;
    traits.noise = 1;
  }

  template <class T, int L>
  [[nodiscard]] LanesOf<double, L> expand_lanes(const Expansion<T, L>& at) const {
    RiskSets<T, L> sets = risk_sets<T, L>(at.shares, at.eta[0]);
    // The outputs lend their memory until they are due.
    ByLaneOf<T, L>& parts = at.descent;
    ByLaneOf<T, L>& ratios = at.curvature;
    differentiate(sets, parts, ratios);
    take_log(ratios);
    RunningSum<LanesOf<T, L>> loss;
    for (Index i = 0; i < length(order_); ++i) {
      const LanesOf<T, L> term = parts.col(i) * ratios.col(i) + sets.gap.col(i);
      loss += term;
      if (at.row_losses == nullptr) continue;
      const Index row = order_[i];
      at.row_losses[row] = term[0] / std::max(at.shares(0, row), std::numeric_limits<T>::min());
    }
    for (Index i = 0; i < length(order_); ++i) {
      at.descent.col(order_[i]) = sets.shares.col(i);
      at.curvature.col(order_[i]) = sets.risk.col(i);
    }
    return loss.value().template cast<double>();
  }

  [[nodiscard]] std::vector<Baseline> baselines(const Outcome& outcome, const Vector& eta) const {
    const auto sets = risk_sets<double, 1>(outcome.shares.transpose(), eta.transpose());
    std::vector<Baseline> all;
    double hazard = 0;
    for (Index s = length(steps_) - 1; s >= 0; --s) {
      const Index row = order_[steps_[s].end - 1];
      if (closes_stratum(s)) all.push_back({stratum_of(outcome.data, row), {}, {}});
      double top = 0;  // From an event with weight: the others' predictors may be of any size.
      const auto find_top = [&](Index i, const auto& part, const auto& /*ratio*/) {
        if (part[0] > 0) top = eta[order_[i]] + sets.gap[i];
      };
      const double rise = increments(sets, s, find_top).rise.value()[0];
      hazard = (closes_stratum(s) ? 0 : hazard * sets.decay[s + 1]) + rise;
      if (rise == 0) continue;
      all.back().times.push_back(outcome.data.y[row]);
      all.back().log_hazard.push_back(std::log(hazard) - top);
    }
    std::reverse(all.begin(), all.end());
    return all;
  }

 private:
  /// Positions in `order_`: the events at one time, after the rows censored then or a little later.
  struct Step {
    Index begin, first_event, end;
    bool opens_stratum;
  };

  /// A step's risks are in units of the largest, so that no spread of the predictors overflows.
  template <class T, int L>
  struct RiskSets {
    // By position in `order_`. The passes branch at random, so would wait for each scattered row.
    ByLaneOf<T, L> shares;
    ByLaneOf<T, L> gap;   ///< The largest predictor at risk, less the row's own.
    ByLaneOf<T, L> risk;  ///< Weighted.
    // By step.
    ByLaneOf<T, L> decay;  ///< The unit of the step before, in that of this one.
    ByLaneOf<T, L> later;  ///< The risk of the rows that outlast it.
  };

  /// What a step's events add to the hazard, of the rows that outlast it and of their own.
  template <class Lanes>
  struct Increments {
    Lanes total = Lanes::Zero();  ///< The step's whole risk.
    RunningSum<Lanes> rise, own_rise;
    /// The same with each term over its risk set's total, times the square of `total`.
    Lanes square = Lanes::Zero(), own_square = Lanes::Zero();
  };

  [[nodiscard]] bool closes_stratum(Index s) const {
    return s + 1 == length(steps_) || steps_[s + 1].opens_stratum;
  }

  /// 1 in the lanes where a row has weight, and otherwise 0.
  template <class T, int L>
  static LanesOf<T, L> presence(const RiskSets<T, L>& sets, Index i) {
    return (sets.shares.col(i) * (1 / std::numeric_limits<T>::min())).min(T(1));
  }

  template <class T, int L>
  [[nodiscard]] RiskSets<T, L> risk_sets(const ByLaneOf<T, L>& shares,
                                         const ByLaneOf<T, L>& eta) const {
    using Lanes = LanesOf<T, L>;
    constexpr T kNobody = T(-1e30), kNegligible = -40;
    RiskSets<T, L> sets;
    for (auto* part : {&sets.shares, &sets.gap, &sets.risk}) part->resize(L, length(order_));
    for (auto* part : {&sets.decay, &sets.later}) part->resize(L, length(steps_));
    for (Index i = 0; i < length(order_); ++i) {
      sets.shares.col(i) = shares.col(order_[i]);
      sets.gap.col(i) = -eta.col(order_[i]);
    }
    Lanes top = Lanes::Constant(kNobody);
    for (Index s = 0; s < length(steps_); ++s) {
      const Step& step = steps_[s];
      if (step.opens_stratum) top.setConstant(kNobody);
      const Lanes before = top;
      for (Index i = step.begin; i < step.end; ++i)
        top = top.max((1 - presence(sets, i)) * kNobody - sets.gap.col(i));
      for (Index i = step.begin; i < step.end; ++i) {
        sets.gap.col(i) += top;
        sets.risk.col(i) = (-sets.gap.col(i)).max(kNegligible).min(T(0));
      }
      sets.decay.col(s) = (before - top).max(kNegligible);
    }
    take_exp(sets.decay);
    take_exp(sets.risk);
    sets.risk *= sets.shares;
    RunningSum<Lanes> total;
    for (Index s = 0; s < length(steps_); ++s) {
      const Step& step = steps_[s];
      total *= sets.decay.col(s) * T(step.opens_stratum ? 0 : 1);
      for (Index i = step.begin; i < step.first_event; ++i) total += sets.risk.col(i);
      sets.later.col(s) = total.value();
      for (Index i = step.first_event; i < step.end; ++i) total += sets.risk.col(i);
    }
    return sets;
  }

  /// Calls `visit` with each event's position, its part of the step's weight, and its risk set over
  /// the least that this could be.
  template <class T, int L, class Visit>
  [[nodiscard]] Increments<LanesOf<T, L>> increments(const RiskSets<T, L>& sets, Index s,
                                                     const Visit& visit) const {
    using Lanes = LanesOf<T, L>;
    const Step& step = steps_[s];
    RunningSum<Lanes> weight, tied;
    Lanes count = Lanes::Zero();
    for (Index i = step.first_event; i < step.end; ++i) {
      weight += sets.shares.col(i);
      tied += sets.risk.col(i);
      count += presence(sets, i);
    }
    const Lanes each = count.max(T(1)).inverse(), part = weight.value() * each;
    Increments<Lanes> added;
    added.total = sets.later.col(s) + tied.value() + std::numeric_limits<T>::min();
    for (Index i = step.first_event; i < step.end; ++i) {
      const Lanes present = presence(sets, i), left = count * each,
                  total = sets.later.col(s) + left * tied.value() + (1 - present);
      const Lanes inverse = present / total, hazard = part * inverse,
                  squared = hazard * added.total * (added.total * inverse);
      visit(i, Lanes(present * part), Lanes(total / (left * weight.value() + (1 - present))));
      added.rise += hazard;
      added.own_rise += left * hazard;
      added.square += squared;
      added.own_square += left.square() * squared;
      // Efron lets the tied events leave the risk set in equal parts, one by one.
      if (ties_ == Ties::efron) count -= present;
    }
    return added;
  }

  /// Turns `sets.shares` into the descent and `sets.risk` into the curvature, and leaves each
  /// position's weighted loss as `parts` times the logarithm of `ratios`, plus `sets.gap`.
  template <class T, int L>
  void differentiate(RiskSets<T, L>& sets, ByLaneOf<T, L>& parts, ByLaneOf<T, L>& ratios) const {
    using Lanes = LanesOf<T, L>;
    const auto keep = [&](Index i, const Lanes& part, const Lanes& ratio) {
      parts.col(i) = part;
      ratios.col(i) = ratio;
    };
    RunningSum<Lanes> hazard;
    Lanes squares = Lanes::Zero(), inverse = squares;
    for (Index s = length(steps_) - 1; s >= 0; --s) {
      const Step& step = steps_[s];
      const auto added = increments(sets, s, keep);
      if (closes_stratum(s)) {
        hazard = {};
        squares.setZero();
      } else {
        hazard *= sets.decay.col(s + 1);
        squares *= (added.total * sets.decay.col(s + 1) * inverse).square();
      }
      inverse = added.total.inverse();
      // Both the expected events and twice the diagonal bound the Hessian.
      const auto finish = [&](Index i, T event, const Lanes& its_hazard, const Lanes& its_squares) {
        const Lanes observed = event * sets.shares.col(i), expected = sets.risk.col(i) * its_hazard,
                    diagonal = expected - (sets.risk.col(i) * inverse).square() * its_squares;
        sets.gap.col(i) *= observed;
        sets.shares.col(i) = observed - expected;
        sets.risk.col(i) = (2 * diagonal)
                               .min(expected)
                               .max(64 * std::numeric_limits<T>::epsilon() * expected)
                               .max(sets.shares.col(i).abs() * T(1 / kLongestStep));
      };
      for (Index i = step.first_event; i < step.end; ++i)
        finish(i, 1, hazard.value() + added.own_rise.value(), squares + added.own_square);
      hazard += added.rise.value();
      squares += added.square;
      for (Index i = step.begin; i < step.first_event; ++i) {
        keep(i, Lanes::Zero(), Lanes::Ones());
        finish(i, 0, hazard.value(), squares);
      }
    }
  }

  Ties ties_;
  Ids order_;
  std::vector<Step> steps_;
};

}  // namespace

// Among equal times the censored come first, since they were still at risk.
Ids by_descending_time(const GlmData& data) {
  std::vector<std::tuple<Index, double, double, Index>> keys;
  keys.reserve(data.y.size);
  for (Index row = 0; row < data.y.size; ++row)
    keys.emplace_back(stratum_of(data, row), -data.y[row], data.event[row], row);
  std::sort(keys.begin(), keys.end());
  Ids order;
  order.reserve(keys.size());
  for (const auto& key : keys) order.push_back(std::get<3>(key));
  return order;
}

std::unique_ptr<Loss> cox_loss(const Outcome& outcome, Ties ties) {
  return std::make_unique<Cox>(outcome.data, ties);
}

std::vector<Baseline> cox_baselines(const Outcome& outcome, Ties ties, const Vector& eta) {
  return Cox(outcome.data, ties).baselines(outcome, eta);
}

}  // namespace loofit
