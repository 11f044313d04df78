// From error curves to a choice of penalties.
#pragma once

#include <map>
#include <optional>

#include "tuning/error_curve.hpp"

namespace loofit {

/// A point on a curve.
struct Choice {
  CurveKey curve;
  double l1 = 0;
};

/// Asks for errors and is told them. It sees no data, solver or loss, so the fit in memory and the
/// blockwise fit share it:
///
///   while (const auto request = search.next()) { measure it, and tell the search }
///   search.result()
class Search {
 public:
  struct Request {
    std::vector<CurveKey> curves;
    /// Curves that later requests may ask for. Telling them early saves rounds, and changes
    /// nothing.
    std::vector<CurveKey> spare_curves;
    /// Points whose exact errors are wanted.
    std::vector<Choice> finalists;
  };

  struct Result {
    /// Absent if every listed l1 is beyond the end of every path.
    std::optional<Choice> choice;
    std::vector<LooCurve> curves;  ///< Those that took part, in ascending order of l2.
  };

  explicit Search(SearchSpace space) : space_(std::move(space)) {}

  /// Depends only on what has been told. Absent once the search has chosen.
  [[nodiscard]] std::optional<Request> next() const;

  /// An empty curve, to be told its points and handed back.
  [[nodiscard]] ErrorCurve open(CurveKey key) const { return {space_, key}; }
  void tell(ErrorCurve curve);
  void tell(const Choice& finalist, const ErrorSums& exact, const UnitWeights& weights);

  /// Once nothing more is asked for.
  [[nodiscard]] Result result() const;

 private:
  using Curves = std::vector<const ErrorCurve*>;

  /// Follows the schedule of l2 as far as curves are known, and adds those it lacks to `request`.
  [[nodiscard]] Curves follow_schedule(Request& request) const;
  /// The curve at l2 that can be trusted, or null if it has not been told.
  [[nodiscard]] const ErrorCurve* sound_curve(double l2) const;
  [[nodiscard]] CurveKey key_to_measure(double l2) const;
  /// Goes as far as exact errors are known, and adds those it lacks to `request`.
  [[nodiscard]] std::optional<Choice> choose(const Curves& curves, Request& request) const;
  [[nodiscard]] const ErrorCurve* winner(const Curves& curves, Request& request) const;
  [[nodiscard]] std::optional<double> exact_error(const Choice& point, Request& request) const;
  /// Whether an exact error, over that of the empty model, is too low to be chance.
  [[nodiscard]] bool shows_signal(double error_ratio) const;

  SearchSpace space_;
  std::map<CurveKey, ErrorCurve> told_;
  std::map<std::pair<double, double>, double> exact_;  // By l2 and l1.
};

}  // namespace loofit
