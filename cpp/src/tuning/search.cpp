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

Search::Curves Search::finalists(const Curves& curves) const {
  const ErrorCurve* best = curves[best_of(scores_of(curves))];
  const bool run_off = space_.l1.empty() && space_.l2.empty() && best->key().l2 > 0 &&
                       space_.measure == Measure::closed_form &&
                       space_.rows < kLinearPolicy.run_off_rows * space_.features;
  return run_off ? Curves{curves.front(), best} : Curves{best};
}

std::optional<Search::Request> Search::next() const {
  Request request;
  const Curves curves = follow_schedule(request);
  if (!request.curves.empty()) return request;
  const Curves rivals = finalists(curves);
  if (rivals.size() == 1 || ridge_wins_.has_value()) return std::nullopt;
  for (const ErrorCurve* rival : rivals) {
    request.finalists.push_back({rival->key(), rival->best_l1(Rule::min)});
  }
  return request;
}

void Search::tell(ErrorCurve curve) {
  curve.finish();
  const CurveKey key = curve.key();
  told_.insert_or_assign(key, std::move(curve));
}

void Search::tell(const std::vector<ErrorSums>& finalists, const UnitWeights& weights) {
  const double margin = 1 + kLinearPolicy.ridge_margin / std::sqrt(weights.units);
  ridge_wins_ = weights.error(finalists.at(1)) * margin < weights.error(finalists.at(0));
}

Search::Result Search::result() const {
  Request nothing;
  const Curves curves = follow_schedule(nothing);
  const ErrorCurve& winner = *finalists(curves).at(ridge_wins_.value_or(false) ? 1 : 0);
  Result result;
  if (!winner.points().l1.empty()) result.choice = {winner.key(), winner.best_l1(space_.rule)};
  for (const ErrorCurve* curve : curves) result.curves.push_back(curve->points());
  return result;
}

}  // namespace loofit
