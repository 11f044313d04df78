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
    return expand_over(risk_sets(at), at);
  }

  [[nodiscard]] std::vector<Baseline> baselines(const Outcome& outcome, const Vector& eta) const {
    using Row = ByLaneOf<double, 1>;
    const Row shares = outcome.shares.transpose();
    const std::vector<Row> predictors = {eta.transpose()};
    Row descent(eta.size()), curvature(eta.size());
    const auto sets = risk_sets<double, 1>({shares, predictors, 0, descent, curvature});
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

  /// By step. Risks are in units of exp(top), so that no spread of the predictors overflows.
  template <class T, int L>
  struct RiskSets {
    ByLaneOf<T, L> top;    ///< The largest predictor at risk.
    ByLaneOf<T, L> decay;  ///< The unit of the step before, in that of this one.
    ByLaneOf<T, L> total;
    /// Of the hazard, for the rows that outlast the step and for its own events.
    ByLaneOf<T, L> rise, own_rise;
    /// The same with each term over its risk set's total, times the square of `total`.
    ByLaneOf<T, L> square, own_square;
    ByLaneOf<T, L> log_ratio;  ///< By row: an event's risk set over the least that it could be.
  };

  [[nodiscard]] bool closes_stratum(Index s) const {
    return s + 1 == length(steps_) || steps_[s + 1].opens_stratum;
  }

  /// 1 in the lanes where a row has weight, and otherwise 0.
  template <class T, int L>
  static LanesOf<T, L> presence(const Expansion<T, L>& at, Index row) {
    return (at.shares.col(row) * (1 / std::numeric_limits<T>::min())).min(T(1));
  }

  /// Leaves each row's weighted risk in `at.curvature`.
  template <class T, int L>
  void take_risks(const Expansion<T, L>& at, RiskSets<T, L>& sets) const {
    constexpr T kNobody = T(-1e30), kNegligible = -40;
    LanesOf<T, L> top = LanesOf<T, L>::Constant(kNobody);
    for (Index s = 0; s < length(steps_); ++s) {
      const Step& step = steps_[s];
      if (step.opens_stratum) top.setConstant(kNobody);
      const LanesOf<T, L> before = top;
      for (Index i = step.begin; i < step.end; ++i)
        top = top.max(at.eta[0].col(order_[i]) + (1 - presence(at, order_[i])) * kNobody);
      for (Index i = step.begin; i < step.end; ++i)
        at.curvature.col(order_[i]) = (at.eta[0].col(order_[i]) - top).max(kNegligible).min(T(0));
      sets.decay.col(s) = (before - top).max(kNegligible);
      sets.top.col(s) = top;
    }
    take_exp(sets.decay);
    take_exp(at.curvature);
    at.curvature *= at.shares;
  }

  /// Leaves the risks in `at.curvature`, and each event's part of its step's weight in
  /// `at.descent`.
  template <class T, int L>
  [[nodiscard]] RiskSets<T, L> risk_sets(const Expansion<T, L>& at) const {
    using Lanes = LanesOf<T, L>;
    RiskSets<T, L> sets;
    for (auto* part : {&sets.top, &sets.decay, &sets.total, &sets.rise, &sets.own_rise,
                       &sets.square, &sets.own_square})
      part->resize(L, length(steps_));
    sets.log_ratio.setOnes(L, length(order_));
    take_risks(at, sets);
    Lanes later = Lanes::Zero();
    for (Index s = 0; s < length(steps_); ++s) {
      const Step& step = steps_[s];
      later *= sets.decay.col(s) * T(step.opens_stratum ? 0 : 1);
      for (Index i = step.begin; i < step.first_event; ++i) later += at.curvature.col(order_[i]);
      Lanes weight = Lanes::Zero(), tied = Lanes::Zero(), count = Lanes::Zero();
      for (Index i = step.first_event; i < step.end; ++i) {
        weight += at.shares.col(order_[i]);
        tied += at.curvature.col(order_[i]);
        count += presence(at, order_[i]);
      }
      const Lanes each = count.max(T(1)).inverse(),
                  all = later + tied + std::numeric_limits<T>::min();
      Lanes left = Lanes::Ones(), rise = Lanes::Zero(), own_rise = rise, square = rise,
            own_square = rise;
      for (Index i = step.first_event; i < step.end; ++i) {
        const Index row = order_[i];
        const Lanes present = presence(at, row), total = later + left * tied + (1 - present);
        const Lanes inverse = present / total, hazard = weight * each * inverse,
                    squared = hazard * all * (all * inverse);
        at.descent.col(row) = present * weight * each;
        sets.log_ratio.col(row) = total / (left * weight + (1 - present));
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

  template <class T, int L>
  [[nodiscard]] LanesOf<double, L> expand_over(const RiskSets<T, L>& sets,
                                               const Expansion<T, L>& at) const {
    using Lanes = LanesOf<T, L>;
    LanesOf<double, L> loss = LanesOf<double, L>::Zero();
    Lanes hazard = Lanes::Zero(), squares = Lanes::Zero(), recent_loss = Lanes::Zero();
    if (at.row_losses != nullptr) std::fill_n(at.row_losses, length(order_), 0);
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
      const auto set_curvature = [&](Index row, const Lanes& its_hazard, const Lanes& its_squares) {
        Lanes expected = at.curvature.col(row) * its_hazard;
        const Lanes diagonal = expected - (at.curvature.col(row) * inverse).square() * its_squares;
        at.curvature.col(row) =
            (2 * diagonal).min(expected).max(64 * std::numeric_limits<T>::epsilon() * expected);
        return expected;
      };
      for (Index i = step.first_event; i < step.end; ++i) {
        const Index row = order_[i];
        const Lanes term = at.descent.col(row) * sets.log_ratio.col(row) +
                           at.shares.col(row) * (sets.top.col(s) - at.eta[0].col(row));
        recent_loss += term;
        if (at.row_losses != nullptr)
          at.row_losses[row] = term[0] / std::max(at.shares(0, row), std::numeric_limits<T>::min());
        at.descent.col(row) = at.shares.col(row) - set_curvature(row, hazard + sets.own_rise.col(s),
                                                                 squares + sets.own_square.col(s));
      }
      hazard += sets.rise.col(s);
      squares += sets.square.col(s);
      for (Index i = step.begin; i < step.first_event; ++i)
        at.descent.col(order_[i]) = -set_curvature(order_[i], hazard, squares);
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
  Ids order = id_range(0, data.y.size);
  const auto key = [&](Index row) {
    return std::tuple(stratum_of(data, row), -data.y[row], data.event[row], row);
  };
  std::sort(order.begin(), order.end(), [&](Index a, Index b) { return key(a) < key(b); });
  return order;
}

std::unique_ptr<Loss> cox_loss(const Outcome& outcome, Ties ties) {
  return std::make_unique<Cox>(outcome.data, ties);
}

std::vector<Baseline> cox_baselines(const Outcome& outcome, Ties ties, const Vector& eta) {
  return Cox(outcome.data, ties).baselines(outcome, eta);
}

}  // namespace loofit
