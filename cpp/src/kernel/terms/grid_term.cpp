#include "kernel/terms/grid_term.hpp"

#include "tuning/term_policy.hpp"

namespace loofit::kernel {
namespace {

constexpr float kTiny = 1e-20F;

float* with_room(ByTermLane& values, Index cells) {
  if (values.cols() < cells) values.resize(simd::kTermLanes, cells);
  return values.data();
}

}  // namespace

GridTerm::GridTerm(const GridAxis& first, const GridAxis& second, double damping)
    : a_(first),
      b_(second),
      damping_(static_cast<float>(std::clamp(damping * kTermPolicy.damping, 1e-3, 1e15))) {
  for (const Rung& a : a_.rungs) {
    for (const Rung& b : b_.rungs) {
      kernels_.push_back({&a, &b, means_});
      means_ += kernels_.back().size();
    }
  }
}

void GridTerm::gather(Band Rung::* band, const ByTermLane& in, ByTermLane& out,
                      TermSpace& space) const {
  with_room(out, means_);
  const Rung* done = nullptr;
  for (const GridKernel& kernel : kernels_) {
    const Band& along_a = kernel.a->*band;
    float* half = is_pair() ? with_room(space.along_first, along_a.rows() * b_.cells())
                            : &out(0, kernel.offset);
    if (kernel.a != done) along_a.apply(1, b_.cells(), in.data(), half);
    done = kernel.a;
    if (is_pair()) (kernel.b->*band).apply(along_a.rows(), 1, half, &out(0, kernel.offset));
  }
}

// The degrees of freedom are the smoother's trace, less the part of it that moves the level.
void GridTerm::weigh(Residuals& residuals, TermSpace& space, Workers& workers) {
  residuals.spread(a_, b_, Residuals::Sum::weights, masses_, workers);
  const TermLanes inverse_total = masses_.leftCols(cells()).rowwise().sum().max(kTiny).inverse();
  gather(&Rung::gather, masses_, inverse_masses_, space);
  gather(&Rung::squares, masses_, space.means, space);
  for (GridKernel& kernel : kernels_) {
    const float damping = damping_ * std::max(kernel.a->damping, kernel.b->damping);
    kernel.freedom.setConstant(is_pair() ? kTermPolicy.pair_freedom : kTermPolicy.least_freedom);
    for (Index c = kernel.offset; c < kernel.offset + kernel.size(); ++c) {
      const TermLanes mass = inverse_masses_.col(c);
      inverse_masses_.col(c) = (mass + damping).inverse();
      kernel.freedom +=
          (space.means.col(c) - mass.square() * inverse_total).max(0.0F) * inverse_masses_.col(c);
    }
  }
}

void GridTerm::visit(Residuals& residuals, double price, TermSpace& space, Workers& workers) {
  if (visits_ == 0 || (residuals.reweighs() && visits_ % kTermPolicy.visits_per_weighing == 0))
    weigh(residuals, space, workers);
  ++visits_;
  residuals.spread(a_, b_, Residuals::Sum::residuals, space.sums, workers);
  gather(&Rung::gather, space.sums, space.means, space);
  TermLanes best = TermLanes::Zero();
  Choice chosen = Choice::Constant(-1);
  for (Index k = 0; k < length(kernels_); ++k) {
    const GridKernel& kernel = kernels_[k];
    TermLanes gain;
    simd::term_loops().scale(kernel.size(), &inverse_masses_(0, kernel.offset),
                             &space.means(0, kernel.offset), gain.data());
    gain /= kernel.freedom;
    chosen = (gain > best).select(static_cast<int>(k), chosen);
    best = best.max(gain);
  }
  promise_ = best.maxCoeff();
  if (!(promise_ > price)) return;
  chosen = (best > static_cast<float>(price)).select(chosen, -1);
  blend(chosen, space);
  const TermLanes spare = (1 - (static_cast<float>(price) / best.max(kTiny)).sqrt()).max(0.0F);
  take_step(chosen, (spare + kTermPolicy.least_step).min(kTermPolicy.largest_step), space);
  residuals.add(a_, b_, space.stage, workers);
}

void GridTerm::blend(const Choice& chosen, TermSpace& space) const {
  const Index room = cells() + b_.cells() + 1;
  with_room(space.stage, room);
  space.stage.leftCols(room).setZero();
  auto stage = space.stage.leftCols(cells());
  for (Index k = 0; k < length(kernels_); ++k) {
    if (!(chosen == static_cast<int>(k)).any()) continue;
    const GridKernel& kernel = kernels_[k];
    const Index along_a = kernel.a->gather.rows();
    kernel.b->blend.apply(along_a, 1, &space.means(0, kernel.offset),
                          with_room(space.blended, along_a * b_.cells()));
    kernel.a->blend.apply(1, b_.cells(), space.blended.data(), with_room(space.one, cells()));
    const TermLanes taken = (chosen == static_cast<int>(k)).cast<float>();
    for (Index c = 0; c < cells(); ++c) stage.col(c) += taken * space.one.col(c);
  }
}

void GridTerm::take_step(const Choice& chosen, const TermLanes& shares, TermSpace& space) {
  auto stage = space.stage.leftCols(cells());
  TermLanes slope = TermLanes::Zero(), curvature = TermLanes::Zero();
  for (Index c = 0; c < cells(); ++c) {
    slope += stage.col(c) * space.sums.col(c);
    curvature += stage.col(c).square() * masses_.col(c);
  }
  // A wide or damped kernel takes only part of what it sees, so its step may be longer.
  const TermLanes whole = (slope / curvature.max(kTiny)).max(0.0F).min(kTermPolicy.longest_step);
  const TermLanes steps = whole * shares;
  for (Index c = 0; c < cells(); ++c) stage.col(c) *= steps;
  for (Index lane = 0; lane < simd::kTermLanes; ++lane) {
    if (chosen[lane] >= 0) kernels_[chosen[lane]].steps[lane] += steps[lane];
  }
  gain_ += (steps * (2 * slope - steps * curvature)).sum();
  if (!used_) values_.setZero(simd::kTermLanes, cells());
  used_ = true;
  values_ += stage;
}

void GridTerm::rewind(Residuals& residuals, Workers& workers) const {
  if (!used_) return;
  ByTermLane back = ByTermLane::Zero(simd::kTermLanes, cells() + b_.cells() + 1);
  back.leftCols(marked_.cols()) = marked_;
  back.leftCols(cells()) -= values_;
  if (!back.isZero(0)) residuals.add(a_, b_, back, workers);
}

Vector GridTerm::values(const TermLanes& shares) const {
  return (values_.matrix().transpose() * shares.matrix()).cast<double>();
}

Vector GridTerm::masses(Index lane) const {
  return masses_.row(lane).head(cells()).transpose().cast<double>();
}

std::vector<double> GridTerm::kernels(const TermLanes& shares) const {
  std::vector<double> found;
  for (const GridKernel& kernel : kernels_) {
    const double steps = (kernel.steps * shares).sum();
    if (steps == 0) continue;
    found.push_back(kernel.a->width);
    if (is_pair()) found.push_back(kernel.b->width);
    found.push_back(steps);
  }
  return found;
}

}  // namespace loofit::kernel
