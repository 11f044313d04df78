// The terms of a fitted model at given rows.
#pragma once

#include "kernel/data/gaps.hpp"

namespace loofit::kernel {

/// Where one row lies on every axis of a component.
class TermReader {
 public:
  /// It must outlive the reader.
  explicit TermReader(const TermsComponent& component);

  /// X has a column for every feature. The `unknown` ones are read as average.
  void move_to(MatrixView X, Index row, const Ids& unknown);

  /// Of a term after some stage, or of all with their level.
  [[nodiscard]] double value(const Term& term, Index stage) const;
  [[nodiscard]] double sum(Index stage) const;
  /// Adds the last stage's derivatives by each feature, times `factor`.
  void add_slopes(double factor, double* slopes) const;
  /// The same for what the sum would change by, if each feature in turn had the value of `other`.
  void add_changes(const TermReader& other, double factor, double* changes);
  /// The weight under the narrowest kernel, along the feature where that is least.
  [[nodiscard]] double mass() const;

  /// Along an axis. It goes on past the ends, and is NaN in the last cell.
  [[nodiscard]] double coordinate(Index axis) const;

 private:
  struct Place {
    Index cell = 0;
    double way = 0;    ///< To the next cell.
    double slope = 0;  ///< Of `way`, by the feature.
    double value = 0;
  };

  /// A term's four cells around the row.
  [[nodiscard]] Eigen::Matrix2d corners(const Term& term, const double* grid) const;
  [[nodiscard]] const double* grid_at(const Term& term, Index stage) const;
  [[nodiscard]] Place place(const Term& term, Index k) const {
    return k < length(term.axes) ? places_[term.axes[k]] : Place();
  }

  const TermsComponent& component_;
  std::vector<Place> places_;
};

/// Sets each axis's `width` and `neighbours`, from the terms that use it.
void add_neighbour_counts(TermsComponent& component);

}  // namespace loofit::kernel
