// The sweep operator, which lets many small variations of one fit share its factorization.
//
// Swept on the active set A, with M the inverse of its system and N the other features, the Gram
// matrix G becomes [-M, M G_AN; G_NA M, G_NN - G_NA M G_AN]. A further vector, an "auxiliary", gets
// its regression coefficients on A and its remaining products with N.
#pragma once

#include <optional>

#include "linalg/cholesky.hpp"
#include "linear/model/penalty.hpp"

namespace loofit {

/// Z_A'Z_A + diag(ridge) for the `active` features A.
Matrix system_of(const Problem& problem, const Vector& ridge, IdSpan active, Workers& workers);

class Tableau {
 public:
  /// Sweeps on the first `active` of `features`. Null if their system is numerically singular.
  static std::unique_ptr<Tableau> of(const Problem& problem, const Vector& ridge, IdSpan features,
                                     Index active, Workers& workers);
  /// `factor` is that of the leading corner of `system`.
  Tableau(Matrix system, const UpdatableCholesky& factor, Workers& workers);

  struct Auxiliaries {
    Matrix whitened;  ///< L^-1 times their products with the active features.
    Matrix columns;
  };
  /// `products` holds each auxiliary's products with the features, by columns.
  void sweep(In products, Auxiliaries& auxiliaries) const;
  /// The same, faster where the products are mostly `multiples` of one `baseline`, as centring
  /// makes those of sparse data. The baseline comes with its own sweep.
  void sweep(In products, In baseline, const Auxiliaries& swept, VectorView multiples,
             Auxiliaries& auxiliaries) const;

  [[nodiscard]] Index size() const { return table_.rows(); }
  [[nodiscard]] Index active() const { return spread_.rows(); }
  [[nodiscard]] const Matrix& table() const { return table_; }

 private:
  Matrix spread_;  // L^-1 [I, -G_AN]
  Matrix table_;
};

/// A private variation of a tableau and a few auxiliaries, kept as a list of pivots. Its variables
/// are the features, then the auxiliaries.
class Pivots {
 public:
  explicit Pivots(const Tableau& tableau) : tableau_(tableau) {}

  /// Starts afresh with the `chosen` auxiliaries, whose products with each other are `products`.
  void reset(const Tableau::Auxiliaries& auxiliaries, IdSpan chosen, In products);

  /// Makes `followed` the present column of `variable`. Pivots keep it current.
  void follow(Index variable);
  /// Moves a variable into or out of the active set. An entering one whose squared distance from
  /// the active ones is below `least` is refused, or with no `least`, treated as rounding.
  bool exchange(Index variable, std::optional<double> least = std::nullopt);

  [[nodiscard]] bool is_active(Index variable) const { return active_[variable] != 0; }
  [[nodiscard]] Index size() const { return followed.size(); }
  [[nodiscard]] Index made() const { return length(variables_); }

  Vector followed;

 private:
  void fetch(Index variable, Eigen::Ref<Vector> column);

  const Tableau& tableau_;
  const Tableau::Auxiliaries* auxiliaries_ = nullptr;
  IdSpan chosen_;
  Matrix among_auxiliaries_;
  std::vector<char> active_;
  Ids variables_;   // Of each pivot,
  Matrix columns_;  // and its column just before. An entering one has a positive diagonal.
  Vector weights_;
};

}  // namespace loofit
