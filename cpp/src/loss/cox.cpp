// Cox's partial likelihood, over that of a model which ranks every event first. It is no sum over
// rows: an event's share is the logarithm of the risk set's total risk over its own.

#include <tuple>
#include <utility>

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
    std::vector<double> losses(at.row_losses != nullptr ? order_.size() : 0);
    const LanesOf<double, L> loss = expand_over(sets, losses);
    for (Index i = 0; i < length(order_); ++i) {
      at.descent.col(order_[i]) = sets.part.col(i);
      at.curvature.col(order_[i]) = sets.risk.col(i);
    }
    for (Index i = 0; i < length(losses); ++i) at.row_losses[order_[i]] = losses[i];
    return loss;
  }

  [[nodiscard]] std::vector<Baseline> baselines(const Outcome& outcome, const Vector& eta) const {
    const auto sets = risk_sets<double, 1>(outcome.shares.transpose(), eta.transpose());
    std::vector<Baseline> all;
    double hazard = 0;
    for (Index s = length(steps_) - 1; s >= 0; --s) {
      const Index row = order_[steps_[s].end - 1];
      if (closes_stratum(s)) all.push_back({stratum_of(outcome.data, row), {}, {}});
      hazard = (closes_stratum(s) ? 0 : hazard * sets.decay[s + 1]) + sets.rise[s];
      if (sets.rise[s] == 0) continue;
      all.back().times.push_back(outcome.data.y[row]);
      all.back().log_hazard.push_back(std::log(hazard) - sets.top[s]);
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

  /// Risks are in units of exp(top), so that no spread of the predictors overflows.
  template <class T, int L>
  struct RiskSets {
    // By position in `order_`. The passes branch at random, so would wait for each scattered row.
    ByLaneOf<T, L> shares, eta;
    ByLaneOf<T, L> risk;       ///< Weighted.
    ByLaneOf<T, L> part;       ///< An event's part of its step's weight.
    ByLaneOf<T, L> log_ratio;  ///< An event's risk set over the least that it could be.
    // By step.
    ByLaneOf<T, L> top;    ///< The largest predictor at risk.
    ByLaneOf<T, L> decay;  ///< The unit of the step before, in that of this one.
    ByLaneOf<T, L> total;
    /// Of the hazard, for the rows that outlast the step and for its own events.
    ByLaneOf<T, L> rise, own_rise;
    /// The same with each term over its risk set's total, times the square of `total`.
    ByLaneOf<T, L> square, own_square;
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
  void take_risks(RiskSets<T, L>& sets) const {
    constexpr T kNobody = T(-1e30), kNegligible = -40;
    LanesOf<T, L> top = LanesOf<T, L>::Constant(kNobody);
    for (Index s = 0; s < length(steps_); ++s) {
      const Step& step = steps_[s];
      if (step.opens_stratum) top.setConstant(kNobody);
      const LanesOf<T, L> before = top;
      for (Index i = step.begin; i < step.end; ++i)
        top = top.max(sets.eta.col(i) + (1 - presence(sets, i)) * kNobody);
      for (Index i = step.begin; i < step.end; ++i)
        sets.risk.col(i) = (sets.eta.col(i) - top).max(kNegligible).min(T(0));
      sets.decay.col(s) = (before - top).max(kNegligible);
      sets.top.col(s) = top;
    }
    take_exp(sets.decay);
    take_exp(sets.risk);
    sets.risk *= sets.shares;
  }

  template <class T, int L>
  [[nodiscard]] RiskSets<T, L> risk_sets(const ByLaneOf<T, L>& shares,
                                         const ByLaneOf<T, L>& eta) const {
    using Lanes = LanesOf<T, L>;
    RiskSets<T, L> sets;
    for (auto* part : {&sets.top, &sets.decay, &sets.total, &sets.rise, &sets.own_rise,
                       &sets.square, &sets.own_square})
      part->resize(L, length(steps_));
    for (auto* part : {&sets.shares, &sets.eta, &sets.risk, &sets.part})
      part->resize(L, length(order_));
    for (Index i = 0; i < length(order_); ++i) {
      sets.shares.col(i) = shares.col(order_[i]);
      sets.eta.col(i) = eta.col(order_[i]);
    }
    sets.log_ratio.setOnes(L, length(order_));
    take_risks(sets);
    Lanes later = Lanes::Zero();
    for (Index s = 0; s < length(steps_); ++s) {
      const Step& step = steps_[s];
      later *= sets.decay.col(s) * T(step.opens_stratum ? 0 : 1);
      for (Index i = step.begin; i < step.first_event; ++i) later += sets.risk.col(i);
      Lanes weight = Lanes::Zero(), tied = Lanes::Zero(), count = Lanes::Zero();
      for (Index i = step.first_event; i < step.end; ++i) {
        weight += sets.shares.col(i);
        tied += sets.risk.col(i);
        count += presence(sets, i);
      }
      const Lanes each = count.max(T(1)).inverse(),
                  all = later + tied + std::numeric_limits<T>::min();
      Lanes left = Lanes::Ones(), rise = Lanes::Zero(), own_rise = rise, square = rise,
            own_square = rise;
      for (Index i = step.first_event; i < step.end; ++i) {
        const Lanes present = presence(sets, i), total = later + left * tied + (1 - present);
        const Lanes inverse = present / total, hazard = weight * each * inverse,
                    squared = hazard * all * (all * inverse);
        sets.part.col(i) = present * weight * each;
        sets.log_ratio.col(i) = total / (left * weight + (1 - present));
        rise += hazard;
        own_rise += left * hazard;
        square += squared;
        own_square += left.square() * squared;
        // Efron lets the tied events leave the risk set in equal parts, one by one.
        if (ties_ == Ties::efron) left = (left - present * each).max(each / 2);
      }
      later += tied;
      sets.total.col(s) = all;
      sets.rise.col(s) = rise;
      sets.own_rise.col(s) = own_rise;
      sets.square.col(s) = square;
      sets.own_square.col(s) = own_square;
    }
    take_log(sets.log_ratio);
    return sets;
  }

  /// Turns `sets.part` into the descent, and `sets.risk` into the curvature. `losses`, unless it is
  /// empty, gets those of the first lane's events.
  template <class T, int L>
  [[nodiscard]] LanesOf<double, L> expand_over(RiskSets<T, L>& sets,
                                               std::vector<double>& losses) const {
    using Lanes = LanesOf<T, L>;
    LanesOf<double, L> loss = LanesOf<double, L>::Zero();
    Lanes hazard = Lanes::Zero(), squares = Lanes::Zero(), recent_loss = Lanes::Zero();
    for (Index s = length(steps_) - 1; s >= 0; --s) {
      const Step& step = steps_[s];
      if (closes_stratum(s)) {
        hazard = squares = Lanes::Zero();
      } else {
        hazard *= sets.decay.col(s + 1);
        squares *= (sets.total.col(s) * sets.decay.col(s + 1) / sets.total.col(s + 1)).square();
      }
      const Lanes inverse = sets.total.col(s).inverse();
      // Both the expected events and twice the diagonal bound the Hessian. Returns the former.
      const auto set_curvature = [&](Index i, const Lanes& its_hazard, const Lanes& its_squares) {
        Lanes expected = sets.risk.col(i) * its_hazard;
        const Lanes diagonal = expected - (sets.risk.col(i) * inverse).square() * its_squares;
        sets.risk.col(i) =
            (2 * diagonal).min(expected).max(64 * std::numeric_limits<T>::epsilon() * expected);
        return expected;
      };
      for (Index i = step.first_event; i < step.end; ++i) {
        const Lanes term = sets.part.col(i) * sets.log_ratio.col(i) +
                           sets.shares.col(i) * (sets.top.col(s) - sets.eta.col(i));
        recent_loss += term;
        if (!losses.empty())
          losses[i] = term[0] / std::max(sets.shares(0, i), std::numeric_limits<T>::min());
        sets.part.col(i) = sets.shares.col(i) - set_curvature(i, hazard + sets.own_rise.col(s),
                                                              squares + sets.own_square.col(s));
      }
      hazard += sets.rise.col(s);
      squares += sets.square.col(s);
      for (Index i = step.begin; i < step.first_event; ++i)
        sets.part.col(i) = -set_curvature(i, hazard, squares);
      if (s % 32 == 0) loss += std::exchange(recent_loss, Lanes::Zero()).template cast<double>();
    }
    return loss;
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
