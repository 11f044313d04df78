#include "kernel/model/components.hpp"

#include <map>

#include "kernel/data/baseline.hpp"
#include "kernel/data/feature_maps.hpp"
#include "kernel/terms/reader.hpp"

namespace loofit::kernel {
namespace {

/// Queries are sorted and evaluated in blocks of about this many coordinates.
constexpr Index kBlockCoordinates = 1'048'576;
constexpr Index kLargestBlock = 131'072;

std::map<Ids, Ids> by_unknown_features(Index rows, Span<Filled::Unknown> unknown) {
  std::map<Ids, Ids> groups;
  const Filled::Unknown* next = unknown.begin();
  for (Index row = 0; row < rows; ++row) {
    Ids features;
    for (; next != unknown.end() && next->row == row; ++next) features.push_back(next->feature);
    groups[features].push_back(row);
  }
  return groups;
}

class Adder {
 public:
  Adder(const KernelParts& model, MatrixView X, Wanted wanted, Span<Filled::Unknown> unknown)
      : model_(model),
        X_(X),
        rows_by_unknown_(by_unknown_features(X.rows, unknown)),
        wanted_(wanted),
        stages_(wanted == Wanted::sum_by_stage ? stage_count(model) : 1) {
    sums.values.assign(stages_ * X.rows, model.intercept);
    sums.masses.resize(X.rows);
    if (wanted == Wanted::gradient) sums.slopes.resize(X.rows * X.cols);
  }

  void add(const LinearComponent& line, Workers& workers) {
    for_blocks(workers, X_.rows, block_count(65536, X_.cols), flops(X_.cols, 1),
               [&](Index begin, Index end) {
                 for (Index row = begin; row < end; ++row) {
                   double value = 0;
                   for (Index j = 0; j < X_.cols; ++j) value += line.coef[j] * X_(row, j);
                   for (Index s = 0; s < stages_; ++s) sums.values[s * X_.rows + row] += value;
                   for (Index j = 0; wanted_ == Wanted::gradient && j < X_.cols; ++j)
                     sums.slopes[row * X_.cols + j] += line.coef[j];
                 }
               });
  }

  void add(const LabelComponent& labels, Workers& workers) {
    for_blocks(workers, X_.rows, 4096, 100, [&](Index begin, Index end) {
      for (Index row = begin; row < end; ++row) {
        const double effect = effect_of(labels, X_(row, labels.feature));
        for (Index s = 0; s < stages_; ++s) sums.values[s * X_.rows + row] += effect;
      }
    });
  }

  void add(const JointComponent& joint, Workers& workers) {
    if (wanted_ == Wanted::mass && has_terms_) return;
    for (const auto& [unknown, rows] : rows_by_unknown_) {
      std::vector<double> scales = joint.scales;
      for (Index at = 0; at < length(scales) && !unknown.empty(); ++at) {
        const Index feature = joint.features[at % length(joint.features)];
        if (std::count(unknown.begin(), unknown.end(), feature) > 0) scales[at] = 0;
      }
      add_rows(joint, scales, rows, workers);
    }
  }

  void add(const TermsComponent& terms, Workers& workers) {
    has_terms_ = !terms.terms.empty();
    for (const auto& group : rows_by_unknown_) {
      const double cost = flops(length(terms.axes) + stages_ * length(terms.terms), 40);
      for_blocks(workers, length(group.second), 256, cost, [&](Index begin, Index end) {
        TermReader reader(terms);
        for (const Index row : slice(group.second, begin, end - begin)) {
          reader.move_to(X_, row, group.first);
          for (Index s = 0; s < stages_ && wanted_ != Wanted::mass; ++s)
            sums.values[s * X_.rows + row] +=
                model_.y_scale * reader.sum(stage_reached(s, stages_, length(terms.levels)));
          if (wanted_ == Wanted::gradient)
            reader.add_slopes(model_.y_scale, &sums.slopes[row * X_.cols]);
          if (wanted_ == Wanted::mass || wanted_ == Wanted::sum_and_mass)
            sums.masses[row] = reader.mass();
        }
      });
    }
  }

  Sums sums;

 private:
  void add_rows(const JointComponent& joint, const std::vector<double>& scales, const Ids& rows,
                Workers& workers) {
    const std::vector<bool> flags = categorical_flags(model_.inputs);
    std::vector<bool> categorical;
    categorical.reserve(joint.features.size());
    for (const Index feature : joint.features) categorical.push_back(flags[feature]);
    const Index dims = length(joint.features);
    const Index block = std::min(kLargestBlock, block_count(kBlockCoordinates, dims));
    for (Index first = 0; first < length(rows); first += block) {
      const IdSpan some = slice(rows, first, block);
      std::vector<double> points(some.size * dims);
      for_blocks(workers, some.size, 1024, flops(dims, 100), [&](Index begin, Index end) {
        for (Index k = 0; k < dims; ++k) {
          const Curve map(model_.inputs.maps, joint.features[k]);
          for (Index i = begin; i < end; ++i)
            points[i * dims + k] = coordinate(map, X_(some[i], joint.features[k]), categorical[k]);
        }
      });
      add_block(
          joint,
          evaluate(joint, scales, categorical, {points.data(), some.size, dims}, wanted_, workers),
          some);
    }
  }

  void add_block(const JointComponent& joint, const Evaluation& found, IdSpan rows) {
    const Index count = rows.size, dims = length(joint.features);
    for (Index i = 0; i < count && !has_terms_; ++i) sums.masses[rows[i]] = found.masses[i];
    const Index own = wanted_ == Wanted::sum_by_stage ? stage_count(joint) : 1;
    for (Index s = 0; s < stages_; ++s) {
      const double* values = &found.sums[stage_reached(s, stages_, own) * count];
      for (Index i = 0; i < count; ++i)
        sums.values[s * X_.rows + rows[i]] += model_.y_scale * values[i];
    }
    for (Index at = 0; at < length(found.slopes); ++at) {
      const Index row = rows[at / dims], j = joint.features[at % dims];
      const double slope = model_.y_scale * found.slopes[at];
      if (slope != 0)
        sums.slopes[row * X_.cols + j] += slope * Curve(model_.inputs.maps, j).slope(X_(row, j));
    }
  }

  const KernelParts& model_;
  MatrixView X_;
  std::map<Ids, Ids> rows_by_unknown_;
  Wanted wanted_;
  Index stages_;
  bool has_terms_ = false;  // They come before joint stages, and their masses count.
};

}  // namespace

std::vector<bool> categorical_flags(const KernelInputs& inputs) {
  std::vector<bool> flags(inputs.maps.offsets.size() - 1);
  for (const Index j : inputs.categorical) flags[j] = true;
  return flags;
}

Index stage_count(const KernelParts& model) {
  Index stages = 0;
  for (const KernelComponent& component : model.components) {
    if (const auto* joint = std::get_if<JointComponent>(&component))
      stages = std::max(stages, stage_count(*joint));
    if (const auto* terms = std::get_if<TermsComponent>(&component))
      stages = std::max(stages, length(terms->levels));
  }
  return stages;
}

Sums sum_components(const KernelParts& model, MatrixView X, Wanted wanted, Workers& workers,
                    Span<Filled::Unknown> unknown) {
  Adder adder(model, X, wanted, unknown);
  for (const KernelComponent& component : model.components) {
    std::visit([&](const auto& one) { adder.add(one, workers); }, component);
  }
  return std::move(adder.sums);
}

}  // namespace loofit::kernel
