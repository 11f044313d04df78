#include "kernel/terms/reader.hpp"

#include <utility>

#include "kernel/terms/axis.hpp"
#include "support/curve.hpp"
#include "tuning/term_policy.hpp"

namespace loofit::kernel {
namespace {

Index cells_of(const TermAxis& axis) { return length(axis.knots) + 1; }

Eigen::Vector2d shares(double way) { return {1 - way, way}; }

}  // namespace

TermReader::TermReader(const TermsComponent& component)
    : component_(component), places_(component.axes.size()) {}

void TermReader::move_to(MatrixView X, Index row, const Ids& unknown) {
  for (Index a = 0; a < length(places_); ++a) {
    const TermAxis& axis = component_.axes[a];
    const bool missing = (axis.mark >= 0 && X(row, axis.mark) != 0) ||
                         std::count(unknown.begin(), unknown.end(), axis.feature) > 0;
    Place& place = places_[a];
    place.value = missing ? std::nan("") : X(row, axis.feature);
    const double position = position_on(axis, place.value);
    place.cell = static_cast<Index>(position);
    place.way = position - static_cast<double>(place.cell);
    const bool inside = !axis.coordinates.empty() && place.cell + 1 < length(axis.knots) &&
                        place.value >= axis.knots[0];
    place.slope = inside ? 1 / (axis.knots[place.cell + 1] - axis.knots[place.cell]) : 0;
  }
}

const double* TermReader::grid_at(const Term& term, Index stage) const {
  const Index left = (length(component_.levels) - stage) * length(term.masses);
  return left > length(term.values) ? nullptr : &term.values[length(term.values) - left];
}

Eigen::Matrix2d TermReader::corners(const Term& term, const double* grid) const {
  const Place a = place(term, 0), b = place(term, 1);
  const Index stride = term.axes.size() > 1 ? cells_of(component_.axes[term.axes[1]]) : 1;
  const double* first = grid + a.cell * stride + b.cell;
  const Index down = a.slope != 0 || a.way > 0 ? stride : 0,
              across = b.slope != 0 || b.way > 0 ? 1 : 0;
  return (Eigen::Matrix2d() << first[0], first[across], first[down], first[down + across])
      .finished();
}

double TermReader::value(const Term& term, Index stage) const {
  const double* grid = grid_at(term, stage);
  if (grid == nullptr) return 0;
  return shares(place(term, 0).way).dot(corners(term, grid) * shares(place(term, 1).way));
}

double TermReader::sum(Index stage) const {
  double total = component_.levels[stage];
  for (const Term& term : component_.terms) total += value(term, stage);
  return total;
}

void TermReader::add_slopes(double factor, double* slopes) const {
  for (const Term& term : component_.terms) {
    Eigen::Matrix2d around = corners(term, grid_at(term, length(component_.levels) - 1));
    for (Index k = 0; k < length(term.axes); ++k, around.transposeInPlace()) {
      const double rise = (around.row(1) - around.row(0)).dot(shares(place(term, 1 - k).way));
      if (rise != 0)
        slopes[component_.axes[term.axes[k]].feature] += factor * rise * place(term, k).slope;
    }
  }
}

void TermReader::add_changes(const TermReader& other, double factor, double* changes) {
  const Index stage = length(component_.levels) - 1;
  for (const Term& term : component_.terms) {
    const double before = value(term, stage);
    for (const Index axis : term.axes) {
      const Place own = std::exchange(places_[axis], other.places_[axis]);
      changes[component_.axes[axis].feature] += factor * (value(term, stage) - before);
      places_[axis] = own;
    }
  }
}

double TermReader::coordinate(Index axis) const {
  const TermAxis& own = component_.axes[axis];
  if (places_[axis].cell == length(own.knots)) return std::nan("");
  if (own.coordinates.empty()) return static_cast<double>(places_[axis].cell);
  const double value = places_[axis].value,
               held = std::clamp(value, own.knots.front(), own.knots.back());
  const double beyond = value == held || own.knots.size() == 1
                            ? 0
                            : (value - held) / (own.knots.back() - own.knots.front());
  return Curve(own.knots, own.coordinates).held(value) + std::clamp(beyond, -1e6, 1e6);
}

double TermReader::mass() const {
  double least = component_.weight;
  for (Index a = 0; a < length(places_); ++a) {
    const TermAxis& axis = component_.axes[a];
    const Place& at = places_[a];
    double mass = axis.neighbours[at.cell];
    if (at.way > 0) mass += at.way * (axis.neighbours[at.cell + 1] - mass);
    if (at.cell == length(axis.knots) && mass == 0) continue;
    if (!axis.coordinates.empty() && at.cell < length(axis.knots)) {
      const double away =
          (coordinate(a) - axis.coordinates[at.cell + (at.way > 0.5 ? 1 : 0)]) / axis.width;
      mass *= std::exp(-away * away / 2);
    }
    least = std::min(least, mass);
  }
  return least;
}

void add_neighbour_counts(TermsComponent& component) {
  for (const Term& term : component.terms) {
    const Index dims = length(term.axes), last = cells_of(component.axes[term.axes.back()]);
    for (Index k = 0; k < dims; ++k) {
      TermAxis& axis = component.axes[term.axes[k]];
      for (Index at = k; at < length(term.kernels); at += dims + 1)
        axis.width = std::min(axis.width, term.kernels[at]);
      axis.neighbours.assign(cells_of(axis), 0);
      for (Index c = 0; c < length(term.masses); ++c)
        axis.neighbours[k + 1 < dims ? c / last : c % last] += term.masses[c];
    }
  }
  for (TermAxis& axis : component.axes) {
    axis.width = std::max(axis.width, kTermPolicy.least_neighbourhood);
    const std::vector<double> own = axis.neighbours;
    const Eigen::ArrayXd at = as_eigen(axis.coordinates).array() / axis.width;
    for (Index i = 0; i < at.size(); ++i)
      axis.neighbours[i] =
          (-(at - at[i]).square() / 2).exp().matrix().dot(as_eigen(own).head(at.size()));
  }
}

}  // namespace loofit::kernel
