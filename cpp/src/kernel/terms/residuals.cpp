#include "kernel/terms/residuals.hpp"

#include "tuning/term_policy.hpp"

namespace loofit::kernel {
namespace {

constexpr Index kLanes = simd::kTermLanes;
/// Rows are cut into up to so many blocks, each worth a task.
constexpr Index kMostBlocks = 16, kLeastBlock = 2048;
/// Newton steps that find the first levels.
constexpr Index kLevelSteps = 8;
/// The level of a class that a fold lacks would otherwise fall for ever.
constexpr double kLevelDamping = 1e-3;
constexpr Index kMostJudged = 65'536;

template <class Half>
auto whole_rows(Half& half) {
  return Eigen::Map<ByTermLane>(half.data(), kLanes, half.cols() / 2);
}

/// Each block has a grid of its own, which must be small beside it.
Index block_size(Index rows, Index cells) {
  Index blocks = 1;
  while (blocks < kMostBlocks && rows / (2 * blocks * blocks) >= std::max(kLeastBlock, cells))
    blocks *= 2;
  return block_count(rows, blocks);
}

/// By test: whether its fold has trained on a row of its kind. No step could help the others, and
/// any that gains confidence harms them, so they would veto the whole fit.
Vector can_be_judged(const Validation& validation, const Loss& of_halves) {
  const auto kind = [&](Index row) {
    return of_halves.kinds.empty() ? 0 : of_halves.kinds[2 * row];
  };
  std::vector<double> found;
  for (const Fold& fold : validation.folds) {
    std::vector<double> is_known(of_halves.traits.outputs + 1);
    for (const Index row : fold.train) is_known[kind(row)] = 1;
    for (const Index row : fold.test) found.push_back(is_known[kind(row)]);
  }
  return as_eigen(found);
}

simd::GridRows on_grid(const GridAxis& a, const GridAxis& b, Index begin, Index end) {
  return {end - begin, a.placement(begin), b.placement(begin), b.cells()};
}

}  // namespace

Residuals::Residuals(const Rows& rows, const Validation& validation, const LossOfRows& loss_of,
                     Workers& workers)
    : validation_(validation),
      lanes_(length(validation.folds) + 1),
      shares_(HalfRows::Zero(4, 2 * rows.count())) {
  Ids twice(2 * rows.count());
  for (Index i = 0; i < length(twice); ++i) twice[i] = i / 2;
  loss_ = loss_of(twice);
  Ids tests = validation.test_rows();
  judged_ = sample_indices(length(tests), kMostJudged);
  tests = picked(tests, judged_);
  test_loss_ = loss_of(tests);
  test_shares_ = gather(as_eigen(rows.capped_weights), tests);
  const Vector judged = gather(can_be_judged(validation, *loss_), judged_);
  if (!judged.isZero(0)) test_shares_.array() *= judged.array();
  test_shares_ /= test_shares_.sum();
  levels_.setZero(kLanes, outputs());
  predictors_.assign(outputs(), shares_);
  const Ids all = id_range(0, rows.training());
  for (Index lane = 0; lane < lanes_; ++lane) {
    workers.checkpoint();
    for (const Index row : lane + 1 < lanes_ ? validation.folds[lane].train : all)
      whole_rows(shares_)(lane, row) += static_cast<float>(rows.capped_weights[row]);
    for (Index row = 0; row < rows.count(); ++row)
      whole_rows(predictors_[0])(lane, row) =
          static_cast<float>(validation.baselines[lane].predictor_in_reach(rows, row));
  }
  const auto bases = whole_rows(predictors_[0]).topRows(lanes_);
  Eigen::ArrayXd above = Eigen::ArrayXd::Zero(lanes_);
  for (const Index row : all)
    above += rows.capped_weights[row] * (bases.col(row) - bases(lanes_ - 1, row)).cast<double>();
  head_start_.head(lanes_) =
      (above / as_eigen(rows.capped_weights).head(length(all)).sum()).cast<float>();
  for (Index step = 0; step < kLevelSteps * outputs(); ++step) take_up(step % outputs(), workers);
}

void Residuals::take_up(Index output, Workers& workers) {
  workers.checkpoint();
  if (output_ >= 0 && !reweighs()) return;
  if (output_ >= 0) whole_rows(predictors_[output_]) += first_residuals_ - residuals_;
  output_ = output;
  descent_.resizeLike(shares_);
  curvature_.resizeLike(shares_);
  static_cast<void>(
      loss_->expand(Expansion<float, 4>{shares_, predictors_, output, descent_, curvature_}));
  const auto descent = whole_rows(descent_);
  weights_ = whole_rows(curvature_);
  // Where the curvature is next to nothing, a full step would overshoot.
  if (reweighs()) weights_ = weights_.max(descent.abs() / kTermPolicy.largest_residual);
  first_residuals_ = descent / weights_.max(std::numeric_limits<float>::min());
  using Sums = Eigen::Array<double, kLanes, 1>;
  Sums sum = Sums::Zero(), weight = Sums::Zero();
  for (Index row = 0; row < weights_.cols(); ++row) {
    sum += descent.col(row).cast<double>();
    weight += weights_.col(row).cast<double>();
  }
  const TermLanes level = (sum / (weight + kLevelDamping)).cast<float>();
  levels_.col(output) += level;
  residuals_ = first_residuals_.colwise() - level;
  if (!reweighs()) descent_ = curvature_ = shares_ = HalfRows();
}

void Residuals::spread(const GridAxis& a, const GridAxis& b, Sum sum, ByTermLane& grid,
                       Workers& workers) {
  // A row on the last cell of an axis adds 0 to the one after it.
  const Index cells = a.cells() * b.cells(), room = cells + b.cells() + 1;
  const Index rows = weights_.cols(), block = block_size(rows, cells);
  partial_grids_.resize(kMostBlocks);
  for_blocks(workers, rows, block, 100, [&](Index begin, Index end) {
    ByTermLane& part = begin == 0 ? grid : partial_grids_[begin / block];
    if (part.cols() < room) part.resize(kLanes, room);
    part.leftCols(room).setZero();
    simd::term_loops().spread(on_grid(a, b, begin, end), &weights_(0, begin),
                              sum == Sum::weights ? nullptr : &residuals_(0, begin), part.data());
  });
  for (Index part = 1; part < block_count(rows, block); ++part)
    grid.leftCols(cells) += partial_grids_[part].leftCols(cells);
}

void Residuals::add(const GridAxis& a, const GridAxis& b, const ByTermLane& grid,
                    Workers& workers) {
  const Index rows = weights_.cols();
  for_blocks(
      workers, rows, block_size(rows, a.cells() * b.cells()), 100, [&](Index begin, Index end) {
        simd::term_loops().subtract(on_grid(a, b, begin, end), grid.data(), &residuals_(0, begin));
      });
}

float Residuals::predictor(Index output, Index lane, Index row) const {
  const float before = predictors_[output](lane % 4, 2 * row + lane / 4);
  return output == output_ ? before + (first_residuals_(lane, row) - residuals_(lane, row))
                           : before;
}

void Residuals::reset_level(Index output, const TermLanes& level) {
  whole_rows(predictors_[output]).colwise() += level - levels_.col(output);
  levels_.col(output) = level;
}

Matrix Residuals::held_out(const Ids& tests) const {
  Matrix found(length(tests), outputs());
  for (Index i = 0, lane = 0, first = 0; i < length(tests); ++i) {
    while (tests[i] >= first + length(validation_.folds[lane].test))
      first += length(validation_.folds[lane++].test);
    const Index row = validation_.folds[lane].test[tests[i] - first];
    for (Index output = 0; output < outputs(); ++output)
      found(i, output) = predictor(output, lane, row);
  }
  return found;
}

double Residuals::held_out_loss() const {
  return LossAt(*test_loss_, held_out(judged_), test_shares_).deviance;
}

Eigen::MatrixXf Residuals::predictors(Index lane) const {
  return Eigen::MatrixXf::NullaryExpr(weights_.cols(), outputs(), [&](Index row, Index output) {
    return predictor(output, lane, row);
  });
}

}  // namespace loofit::kernel
