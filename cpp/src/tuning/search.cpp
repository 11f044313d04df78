#include "tuning/search.hpp"

#include "tuning/l2_schedule.hpp"
#include "tuning/linear_policy.hpp"

namespace loofit {
namespace {

std::vector<Tried> scores_of(const std::vector<const ErrorCurve*>& curves) {
  std::vector<Tried> tried;
  tried.reserve(curves.size());
  for (const ErrorCurve* curve : curves) tried.push_back({curve->key().l2, curve->score()});
  return tried;
}

double ridge_margin(const SearchSpace& space) {
  return 1 + kLinearPolicy.ridge_margin / std::sqrt(space.units);
}

}  // namespace

CurveKey Search::key_to_measure(double l2) const {
  const auto plain = told_.find({l2, Guard::plain});
  return {l2, plain != told_.end() && plain->second.is_inflated() ? Guard::guarded : Guard::plain};
}

const ErrorCurve* Search::sound_curve(double l2) const {
  const auto found = told_.find(key_to_measure(l2));
  return found != told_.end() ? &found->second : nullptr;
}

Search::Curves Search::follow_schedule(Request& request) const {
  Curves curves;
  while (true) {
    const std::vector<Tried> tried = scores_of(curves);
    const std::vector<double> round = next_l2(space_, tried, Horizon::next_round);
    for (const double l2 : next_l2(space_, tried, Horizon::all_rounds)) {
      if (sound_curve(l2) != nullptr) continue;
      const bool due = std::find(round.begin(), round.end(), l2) != round.end();
      (due ? request.curves : request.spare_curves).push_back(key_to_measure(l2));
    }
    if (!request.curves.empty()) return curves;
    request.spare_curves.clear();
    if (round.empty()) return curves;
    for (const double l2 : round) curves.push_back(sound_curve(l2));
    std::sort(curves.begin(), curves.end(), [](auto* a, auto* b) { return a->key() < b->key(); });
  }
}

std::optional<double> Search::exact_error(const Choice& point, Request& request) const {
  const auto found = exact_.find({point.curve.l2, point.l1});
  if (found != exact_.end()) return found->second;
  request.finalists.push_back(point);
  return std::nullopt;
}

const ErrorCurve* Search::winner(const Curves& curves, Request& request) const {
  const ErrorCurve *lasso = curves.front(), *best = curves[best_of(scores_of(curves))];
  const bool run_off = space_.l1.empty() && space_.l2.empty() && best != lasso &&
                       space_.measure == Measure::closed_form &&
                       space_.rows < kLinearPolicy.run_off_rows * space_.features;
  const double margin = ridge_margin(space_);
  if (space_.measure == Measure::many_folds && space_.l1.empty() && space_.l2.empty()) {
    return best->score() * margin < lasso->score() ? best : lasso;
  }
  if (!run_off) return best;
  const auto without = exact_error({lasso->key(), lasso->best_l1(Rule::min)}, request);
  const auto with = exact_error({best->key(), best->best_l1(Rule::min)}, request);
  if (!without || !with) return nullptr;
  return *with * margin < *without ? best : lasso;
}

bool Search::shows_signal(double error_ratio) const {
  const auto rows = static_cast<double>(space_.rows),
             features = static_cast<double>(space_.features);
  // The strongest correlation as a squared normal score, and how many features would reach it.
  const double score =
      1e-9 - rows * std::log1p(-std::min(std::pow(space_.strongest_correlation, 2), 1 - 1e-15));
  const double log_chance = std::log(features) - (score + std::log(std::acos(0.0) * score)) / 2;
  const double evidence = -std::sqrt(space_.units) * std::log(error_ratio) -
                          kLinearPolicy.evidence_per_log_odds * std::min(log_chance, 0.0);
  return evidence > kLinearPolicy.chance_evidence +
                        kLinearPolicy.chance_per_log_width * std::log(features / rows);
}

std::optional<Choice> Search::choose(const Curves& curves, Request& request) const {
  const ErrorCurve* curve = winner(curves, request);
  if (curve == nullptr || curve->points().l1.empty()) return std::nullopt;
  const Choice choice{curve->key(), curve->best_l1(space_.rule)};
  const Choice harmless{choice.curve, curve->harmless_l1(choice.l1)};
  if (harmless.l1 == choice.l1 || !space_.is_smoothed() || space_.features < space_.rows)
    return choice;
  const auto error = exact_error({choice.curve, curve->best_l1(Rule::min)}, request);
  if (!error) return std::nullopt;
  // A ridge that won among several is flattered as much here as against the lasso.
  const double flattery = curve != curves.front() && space_.l2.empty() ? ridge_margin(space_) : 1;
  return shows_signal(flattery * *error / curve->points().error.front()) ? choice : harmless;
}

std::optional<Search::Request> Search::next() const {
  Request request;
  const Curves curves = follow_schedule(request);
  if (request.curves.empty() && (choose(curves, request) || request.finalists.empty()))
    return std::nullopt;
  return request;
}

void Search::tell(ErrorCurve curve) {
  curve.finish();
  const CurveKey key = curve.key();
  told_.insert_or_assign(key, std::move(curve));
}

void Search::tell(const Choice& finalist, const ErrorSums& exact, const UnitWeights& weights) {
  exact_[{finalist.curve.l2, finalist.l1}] = weights.error(exact);
}

Search::Result Search::result() const {
  Request nothing;
  const Curves curves = follow_schedule(nothing);
  Result result{choose(curves, nothing), {}};
  for (const ErrorCurve* curve : curves) result.curves.push_back(curve->points());
  return result;
}

}  // namespace loofit
