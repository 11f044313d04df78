#include "kernel/joint/evaluate.hpp"

#include <cmath>
#include <limits>

#include "kernel/smoother/partition.hpp"
#include "kernel/smoother/smoother.hpp"
#include "linalg/matrix.hpp"

namespace loofit::kernel {
namespace {

constexpr Index kLongestRun = 32;

/// Adds up the stages in order, for queries sorted so that those of a tile are close.
class Evaluator {
 public:
  Evaluator(const JointComponent& joint, const std::vector<double>& scales,
            const std::vector<bool>& categorical, Points queries, Wanted wanted, Workers& workers)
      : joint_(joint),
        scales_(scales),
        categorical_(categorical),
        queries_(queries),
        dims_(queries.dims),
        wanted_(wanted),
        order_(spatial_order(queries, {scales.end() - dims_, scales.end()}, workers)) {
    const Index stages = stage_count(joint);
    for (Index s = 0; s < stages; ++s)
      first_values_.push_back(first_values_.back() + joint.stage_spans[2 * s + 1]);
    result_.sums.resize(queries.count * (wanted == Wanted::sum_by_stage ? stages : 1));
    result_.masses.resize(queries.count);
    if (wanted == Wanted::gradient) result_.slopes.resize(queries.count * dims_);
  }

  Evaluation run(Workers& workers) {
    const Index stages = stage_count(joint_);
    for (Index stage = wanted_ == Wanted::mass ? stages - 1 : 0; stage < stages;) {
      if (is_flat(stage)) {
        add_flat(stage++);
        continue;
      }
      stage += joint_.gaussian == GaussianForm::nearest || wanted_ == Wanted::gradient
                   ? add_local_fit(stage, workers)
                   : add_run(stage, workers);
    }
    return std::move(result_);
  }

 private:
  [[nodiscard]] KernelForm form() const { return {joint_.kernel, joint_.gaussian}; }
  [[nodiscard]] const double* scales(Index stage) const { return scales_.data() + stage * dims_; }
  [[nodiscard]] Points centres(Index stage) const {
    return {joint_.centres.data() + joint_.stage_spans[2 * stage] * dims_,
            joint_.stage_spans[2 * stage + 1], dims_};
  }

  /// Centres x `count` stages x (weight, weighted residual).
  [[nodiscard]] std::vector<double> columns(Index first, Index count) const {
    std::vector<double> result(2 * count * centres(first).count);
    double* out = result.data();
    for (Index c = 0; c < centres(first).count; ++c) {
      for (Index stage = first; stage < first + count; ++stage) {
        *out++ = joint_.weights[joint_.stage_spans[2 * first] + c];
        *out++ = joint_.values[first_values_[stage] + c];
      }
    }
    return result;
  }

  void add(Index stage, Index query, double value) {
    const Index at = query + (wanted_ == Wanted::sum_by_stage ? stage * queries_.count : 0);
    result_.sums[at] = result_.sums[at == query ? at : at - queries_.count] + value;
  }

  [[nodiscard]] bool is_flat(Index stage) const {
    return std::all_of(scales(stage), scales(stage) + dims_,
                       [](double scale) { return scale == 0; });
  }

  /// A stage whose bandwidths are all infinite is the same everywhere.
  void add_flat(Index stage) {
    const Index count = centres(stage).count;
    const double mass =
        as_eigen(joint_.weights).segment(joint_.stage_spans[2 * stage], count).sum();
    const double sum = as_eigen(joint_.values).segment(first_values_[stage], count).sum();
    for (Index query = 0; query < queries_.count; ++query) {
      add(stage, query, sum / std::max(mass + joint_.damping, std::numeric_limits<double>::min()));
      result_.masses[query] = mass;
    }
  }

  /// The one feature in which a stage is narrower than the one before, on the same centres, or -1.
  [[nodiscard]] Index narrowed_at(Index stage) const {
    const Index* span = joint_.stage_spans.data() + 2 * stage;
    const double* now = scales(stage);
    const double* before = scales(stage - 1);
    const Index j = std::mismatch(now, now + dims_, before).first - now;
    const bool alone =
        j < dims_ && now[j] > before[j] && std::equal(now + j + 1, now + dims_, before + j + 1);
    return alone && std::equal(span, span + 2, span - 2) ? j : -1;
  }

  /// Adds the stages from `first` on that can share one measurement of the distances, each changing
  /// it along one axis. Returns their number.
  Index add_run(Index first, Workers& workers) {
    std::vector<Axis> axes = open_axes(scales(first), categorical_);
    const Index open = length(axes);
    // The first stage is a trial that changes nothing.
    std::vector<simd::Trial<double>> trials = {{0, 0, 0, 0, simd::Sequel::builds_on_it}};
    for (Index stage = first + 1; stage < std::min(first + kLongestRun, stage_count(joint_));
         ++stage) {
      const Index j = narrowed_at(stage);
      if (j < 0) break;
      const Index a =
          std::find_if(axes.begin(), axes.end(), [j](Axis axis) { return axis.column == j; }) -
          axes.begin();
      if (a == length(axes)) axes.push_back({j, scales(stage)[j], categorical_[j]});
      const auto factor = [&](Index s) { return std::pow(scales(s)[j] / axes[a].scale, 2); };
      trials.push_back(
          {a, factor(stage - 1), factor(stage), 2 * length(trials), simd::Sequel::builds_on_it});
    }
    const Index count = length(trials);
    const std::vector<double> values = columns(first, count);
    const auto add_tile = [&](auto& tile, Index at, Index lanes) {
      const double* sums = tile.sums(values.data(), 2 * count, 0, trials);
      for (Index stage = first; stage < first + count; ++stage, sums += 2 * kLanes) {
        for (Index lane = 0; lane < lanes; ++lane) {
          const double total =
              std::max(sums[lane] + joint_.damping, std::numeric_limits<double>::min());
          add(stage, order_[at + lane], sums[kLanes + lane] / total);
          result_.masses[order_[at + lane]] = sums[lane];
        }
      }
    };
    Smoother<double>(form(), axes, open, centres(first))
        .for_tiles(workers, queries_, order_, {}, 4 * dims_ + 20 * count, add_tile);
    return count;
  }

  /// Adds one stage, of any degree and with its slopes if they are wanted. Returns 1.
  Index add_local_fit(Index stage, Workers& workers) {
    const std::vector<Axis> axes = open_axes(scales(stage), categorical_);
    const std::vector<double> values = columns(stage, 1);
    const bool sloped = wanted_ == Wanted::gradient;
    const auto add_tile = [&](auto& tile, Index at, Index lanes) {
      tile.fit(values.data(), {joint_.degree, joint_.damping, joint_.reach},
               sloped ? Derivative::by_query : Derivative::none);
      for (Index lane = 0; lane < lanes; ++lane) {
        const Index query = order_[at + lane];
        add(stage, query, tile.value(lane));
        result_.masses[query] = tile.mass(lane);
        for (Index a = 0; sloped && a < length(axes); ++a)
          result_.slopes[query * dims_ + axes[a].column] += tile.slope(a, lane);
      }
    };
    const Index effort = 20 + 4 * dims_ * (1 + joint_.degree * dims_);
    Smoother<double>(form(), axes, length(axes), centres(stage))
        .for_tiles(workers, queries_, order_, {}, effort, add_tile);
    return 1;
  }

  const JointComponent& joint_;
  const std::vector<double>& scales_;
  const std::vector<bool>& categorical_;
  Points queries_;
  Index dims_;
  Wanted wanted_;
  std::vector<Index> order_;
  std::vector<Index> first_values_ = {0};
  Evaluation result_;
};

}  // namespace

Evaluation evaluate(const JointComponent& joint, const std::vector<double>& scales,
                    const std::vector<bool>& categorical, Points queries, Wanted wanted,
                    Workers& workers) {
  return Evaluator(joint, scales, categorical, queries, wanted, workers).run(workers);
}

}  // namespace loofit::kernel
