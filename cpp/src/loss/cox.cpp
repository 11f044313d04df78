// Cox's partial likelihood, over that of a model which ranks every event first. It is no sum over
// rows: an event's share is the logarithm of the risk set's total risk over its own.

#include <tuple>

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
    traits.ignores_level = true;
    traits.noise = 1;
  }

  /// `hazards`, if given, gets the rise of the baseline at each step.
  template <class T, int L>
  LanesOf<double, L> expand_lanes(const Expansion<T, L>& at,
                                  ByLaneOf<T, L>* hazards = nullptr) const {
    using Lanes = LanesOf<T, L>;
    using ByLane = ByLaneOf<T, L>;
    // Risks and their ratios stay finite.
    constexpr T kWidest = std::is_same_v<T, float> ? 35 : 300;
    constexpr T kTiny = std::numeric_limits<T>::min();
    const ByLane eta = at.eta[0].max(-kWidest).min(kWidest);
    ByLane& risk = at.curvature;
    risk = eta;
    take_exp(risk);
    risk *= at.shares;

    ByLane rise(L, length(steps_)), own_rise(L, length(steps_));
    ByLane ratio = ByLane::Ones(L, eta.cols());
    ByLane& event_weight = at.descent.setZero();
    Lanes later = Lanes::Zero();
    for (Index s = 0; s < length(steps_); ++s) {
      const Step& step = steps_[s];
      if (step.opens_stratum) later.setZero();
      for (Index i = step.begin; i < step.first_event; ++i) later += risk.col(order_[i]);
      Lanes weight = Lanes::Zero(), tied = Lanes::Zero(), count = Lanes::Zero();
      const auto counts = [&](Index row) -> Lanes {
        return (at.shares.col(row) * (1 / kTiny)).min(T(1));
      };
      for (Index i = step.first_event; i < step.end; ++i) {
        weight += at.shares.col(order_[i]);
        tied += risk.col(order_[i]);
        count += counts(order_[i]);
      }
      const Lanes each = count.max(T(1)).inverse();
      Lanes all = Lanes::Zero(), own = Lanes::Zero(), left = Lanes::Ones();
      for (Index i = step.first_event; i < step.end; ++i) {
        // Efron lets the tied events leave the risk set in equal parts, one by one.
        const Index row = order_[i];
        const Lanes present = counts(row), total = later + left * tied + (1 - present);
        event_weight.col(row) = present * weight * each;
        ratio.col(row) = total / (left * weight + (1 - present));
        all += event_weight.col(row) / total;
        own += left * event_weight.col(row) / total;
        if (ties_ == Ties::efron) left = (left - present * each).max(each / 2);
      }
      later += tied;
      rise.col(s) = all;
      own_rise.col(s) = own;
    }
    take_log(ratio);

    LanesOf<double, L> loss = LanesOf<double, L>::Zero();
    Lanes hazard = Lanes::Zero();
    if (at.row_losses != nullptr) std::fill_n(at.row_losses, eta.cols(), 0);
    for (Index s = length(steps_) - 1; s >= 0; --s) {
      const Step& step = steps_[s];
      for (Index i = step.first_event; i < step.end; ++i) {
        const Index row = order_[i];
        const Lanes term =
            event_weight.col(row) * ratio.col(row) - at.shares.col(row) * eta.col(row);
        loss += term.template cast<double>();
        if (at.row_losses != nullptr)
          at.row_losses[row] = term[0] / std::max(at.shares(0, row), kTiny);
        risk.col(row) *= hazard + own_rise.col(s);
        at.descent.col(row) = at.shares.col(row) - risk.col(row);
      }
      hazard += rise.col(s);
      for (Index i = step.begin; i < step.first_event; ++i) {
        risk.col(order_[i]) *= hazard;
        at.descent.col(order_[i]) = -risk.col(order_[i]);
      }
      if (step.opens_stratum) hazard.setZero();
    }
    // The curvature is now each row's expected events, which bound the Hessian.
    if (hazards != nullptr) *hazards = rise;
    return loss;
  }

  [[nodiscard]] std::vector<Baseline> baselines(const Outcome& outcome, const Vector& eta) const {
    using Row = ByLaneOf<double, 1>;
    const double level = outcome.shares.dot(eta);
    const Row shares = outcome.shares.transpose();
    const std::vector<Row> centred = {eta.transpose().array() - level};
    Row descent(eta.size()), curvature(eta.size()), rises;
    expand_lanes<double, 1>({shares, centred, 0, descent, curvature}, &rises);
    std::vector<Baseline> all;
    double hazard = 0;
    for (Index s = length(steps_) - 1; s >= 0; --s) {
      const Index row = order_[steps_[s].end - 1];
      if (s + 1 == length(steps_) || steps_[s + 1].opens_stratum) {
        all.push_back({stratum_of(outcome.data, row), {}, {}});
        hazard = 0;
      }
      if (rises[s] == 0) continue;
      hazard += rises[s];
      all.back().times.push_back(outcome.data.y[row]);
      all.back().log_hazard.push_back(std::log(hazard) - level);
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
