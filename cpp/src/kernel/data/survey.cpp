#include "kernel/data/survey.hpp"

#include <array>
#include <cmath>

#include "tuning/kernel_policy.hpp"

namespace loofit::kernel {
namespace {

constexpr unsigned kCodeBits = 10;
/// For grids over one, two and three features: how many of the leading features take part.
constexpr std::array<Index, 3> kMostCombined = {kMostFeatures, kMostFeatures, 12};

/// Wilson and Hilferty's normal approximation to a chi-squared variable.
double normal_score(double chi_squared, double freedom) {
  const double variance = 2 / (9 * freedom);
  return (std::cbrt(chi_squared / freedom) - 1 + variance) / std::sqrt(variance);
}

/// A feature's ranks, cut into 2^kCodeBits equal bins. Bins of equal width would put everything
/// that is much finer than the range into one.
struct Coded {
  /// The typical distance, in coordinates, between neighbours among 2^bits bins.
  [[nodiscard]] double spacing(unsigned bits) const {
    std::vector<double> gaps;
    double before = 0;
    for (auto first = sorted.begin(), last = first; first != sorted.end(); first = last) {
      const auto bin = [&](const auto& entry) {
        return unsigned{codes[entry.second]} >> (kCodeBits - bits);
      };
      last = std::find_if(first, sorted.end(),
                          [&](const auto& entry) { return bin(entry) != bin(*first); });
      const double middle = first[(last - first) / 2].first;
      if (first != sorted.begin()) gaps.push_back(middle - before);
      before = middle;
    }
    if (gaps.empty()) return kInfinity;
    std::nth_element(gaps.begin(), gaps.begin() + length(gaps) / 2, gaps.end());
    return gaps[gaps.size() / 2];
  }

  std::vector<std::uint16_t> codes;
  std::vector<std::pair<double, Index>> sorted;  ///< Coordinates, with their places in the sample.
};

struct Bin {
  double sum = 0;
  double variance = 0;
};

struct Finding {
  std::vector<Index> features;
  double evidence = -10;  ///< A standard normal score.
  double clearness = 0;   ///< The excess of chi-squared over chance, in standard deviations.
  unsigned bits = 1;      ///< The most telling grid has 2^bits bins a side.
};

class Survey {
 public:
  Survey(const Rows& rows, const FeatureMaps& maps, const std::vector<Index>& sample,
         const std::vector<double>& residuals)
      : rows_(rows), maps_(maps), sample_(sample), terms_(sample.size()) {
    std::vector<double> values = residuals;
    const std::vector<double> weights = picked(rows.capped_weights, sample);
    const double total = std::accumulate(weights.begin(), weights.end(), 0.0);
    const auto centre = [&] {
      const double mean =
          std::inner_product(weights.begin(), weights.end(), values.begin(), 0.0) / total;
      double variance = 0;
      for (Index i = 0; i < length(values); ++i) {
        values[i] -= mean;
        variance += weights[i] * values[i] * values[i] / total;
      }
      return variance;
    };
    const double bound = kKernelPolicy.clipped_deviations * std::sqrt(centre());
    for (double& value : values) value = std::clamp(value, -bound, bound);
    const double variance = centre();
    for (Index i = 0; i < length(values); ++i) {
      terms_[i] = {weights[i] * values[i], weights[i] * weights[i] * variance};
    }
  }

  [[nodiscard]] Coded code(Index feature) const {
    const Curve map(maps_.curves, feature);
    const Index count = length(sample_);
    Coded coded{std::vector<std::uint16_t>(count), std::vector<std::pair<double, Index>>(count)};
    for (Index i = 0; i < count; ++i)
      coded.sorted[i] = {coordinate(map, rows_.x(sample_[i], feature), rows_.categorical[feature]),
                         i};
    std::sort(coded.sorted.begin(), coded.sorted.end(),
              [](const auto& a, const auto& b) { return a.first < b.first; });
    for (Index first = 0, last = 0; first < count; first = last) {
      while (last < count && coded.sorted[last].first == coded.sorted[first].first) ++last;
      const auto code =
          static_cast<std::uint16_t>((first + last) * Index{1U << kCodeBits} / (2 * count));
      for (Index i = first; i < last; ++i) coded.codes[coded.sorted[i].second] = code;
    }
    return coded;
  }

  /// The inverse bandwidth that tells a feature's labels apart, or its 2^bits bins.
  [[nodiscard]] double resolving_scale(Index feature, unsigned bits) const {
    if (!rows_.categorical[feature])
      return kKernelPolicy.scale_per_bin / code(feature).spacing(bits);
    return std::max(kKernelPolicy.separating_scale,
                    std::sqrt(2 * std::log(static_cast<double>(maps_.levels(feature)))));
  }

  /// Tests ever coarser grids. Cells are numbered with their bits interleaved, so that those
  /// which merge are adjacent.
  void test_grids(const std::vector<const Coded*>& axes, Finding& finding) const {
    const auto order = static_cast<unsigned>(axes.size());
    unsigned bits = 1;
    while (bits < kCodeBits && 2U << (order * (bits + 1)) <= terms_.size()) ++bits;
    std::vector<unsigned> spread(1U << bits);
    for (unsigned code = 1; code < spread.size(); ++code) {
      spread[code] = (spread[code / 2] << order) + code % 2;
    }
    std::vector<Bin> bins(std::size_t{1} << (order * bits));
    for (Index i = 0; i < length(terms_); ++i) {
      unsigned cell = 0;
      for (const Coded* axis : axes) {
        cell = 2 * cell + spread[unsigned{axis->codes[i]} >> (kCodeBits - bits)];
      }
      bins[cell].sum += terms_[i].sum;
      bins[cell].variance += terms_[i].variance;
    }
    for (; bits > 0; --bits) {
      std::vector<Bin> coarser(bins.size() >> order);
      double chi_squared = 0;
      double freedom = -1;
      for (std::size_t cell = 0; cell < bins.size(); ++cell) {
        if (!(bins[cell].variance > 0)) continue;
        chi_squared += bins[cell].sum * bins[cell].sum / bins[cell].variance;
        ++freedom;
        coarser[cell >> order].sum += bins[cell].sum;
        coarser[cell >> order].variance += bins[cell].variance;
      }
      bins = std::move(coarser);
      if (freedom < 1) return;
      finding.evidence = std::max(finding.evidence, normal_score(chi_squared, freedom));
      if (const double excess = (chi_squared - freedom) / std::sqrt(2 * freedom);
          excess >= finding.clearness) {
        finding.clearness = excess;
        finding.bits = bits;
      }
    }
  }

  /// A grid is a weak test of a straight line, so that gets one of its own.
  void test_trend(const Coded& axis, Finding& finding) const {
    double mean = 0;
    for (const auto& [at, i] : axis.sorted) mean += at / static_cast<double>(terms_.size());
    Bin trend;
    for (const auto& [at, i] : axis.sorted) {
      const double offset = at - mean;
      trend.sum += offset * terms_[i].sum;
      trend.variance += offset * offset * terms_[i].variance;
    }
    if (!(trend.variance > 0)) return;
    finding.evidence =
        std::max(finding.evidence, normal_score(trend.sum * trend.sum / trend.variance, 1));
  }

 private:
  const Rows& rows_;
  const FeatureMaps& maps_;
  const std::vector<Index>& sample_;
  std::vector<Bin> terms_;
};

/// Sorts the findings and counts the significant ones, by Benjamini and Hochberg's rule.
Index rank(std::vector<Finding>& findings, double rate) {
  std::stable_sort(findings.begin(), findings.end(),
                   [](const Finding& a, const Finding& b) { return a.evidence > b.evidence; });
  Index count = length(findings);
  for (; count > 0; --count) {
    const double chance = std::erfc(findings[count - 1].evidence / std::sqrt(2.0)) / 2;
    const double any = 1 - std::pow(1 - chance, kKernelPolicy.tests_per_grid);
    if (any * static_cast<double>(findings.size()) <= rate * static_cast<double>(count)) break;
  }
  return count;
}

/// Returns whether the plan changed.
bool adopt(const Finding& finding, const Survey& survey, Plan& plan) {
  bool changed = false;
  for (const Index feature : finding.features) {
    const double scale = survey.resolving_scale(feature, finding.bits);
    const Index at =
        std::find(plan.features.begin(), plan.features.end(), feature) - plan.features.begin();
    if (at == length(plan.features)) {
      plan.features.push_back(feature);
      plan.least_scales.push_back(0);
      changed = true;
    }
    if (scale > plan.least_scales[at]) {
      plan.least_scales[at] = scale;
      changed = true;
    }
  }
  return changed;
}

/// Every way to add to each of `sets` a later index below `count`.
std::vector<Finding> extended(const std::vector<Finding>& sets, Index count) {
  std::vector<Finding> larger;
  for (const Finding& set : sets) {
    for (Index next = set.features.back() + 1; next < count; ++next) {
      larger.push_back({set.features});
      larger.back().features.push_back(next);
    }
  }
  return larger;
}

/// Adopts the clearest interaction of two features, or else of three, among `leading`. A grid also
/// shows what its features do alone, so it must be clearer than the `rival` of fewer features.
bool adopt_interaction(const std::vector<Index>& leading, double rival, const Survey& survey,
                       Plan& plan, Workers& workers) {
  std::vector<Coded> coded;
  std::vector<Finding> sets;
  for (const Index feature : leading) {
    sets.push_back({{length(coded)}});
    coded.push_back(survey.code(feature));
  }
  for (Index order = 1; order < length(kMostCombined); ++order) {
    sets = extended(sets, std::min(length(leading), kMostCombined.at(order)));
    std::vector<Finding> findings = sets;
    const double flops = 50.0 * static_cast<double>(sets.size() * coded[0].codes.size());
    workers.parallel_for(length(sets), flops, [&](Index s) {
      std::vector<const Coded*> axes;
      for (const Index at : sets[s].features) axes.push_back(&coded[at]);
      survey.test_grids(axes, findings[s]);
      findings[s].features = picked(leading, sets[s].features);
    });
    if (rank(findings, kKernelPolicy.later_rate / 3) == 0 || findings[0].clearness <= rival)
      continue;
    if (adopt(findings[0], survey, plan)) return true;
    rival = findings[0].clearness;
  }
  return false;
}

}  // namespace

bool widen(Plan& plan, const Rows& rows, const FeatureMaps& maps, const std::vector<Index>& sample,
           const std::vector<double>& residuals, Workers& workers, Index most_paired) {
  const Survey survey(rows, maps, sample, residuals);
  std::vector<Finding> findings;
  for (Index j = 0; j < rows.features(); ++j) {
    if (maps.varies(j)) findings.push_back({{j}});
  }
  if (findings.empty()) return false;
  const double flops = 100.0 * static_cast<double>(findings.size() * sample.size());
  workers.parallel_for(length(findings), flops, [&](Index f) {
    const Coded coded = survey.code(findings[f].features[0]);
    survey.test_grids({&coded}, findings[f]);
    survey.test_trend(coded, findings[f]);
  });

  const Index known = length(plan.features);
  const Index significant =
      rank(findings, known == 0 ? kKernelPolicy.first_rate : kKernelPolicy.later_rate);
  const Index room =
      known == 0 ? kKernelPolicy.most_admitted : known + kKernelPolicy.most_admitted / 3;
  bool changed = false;
  for (Index f = 0; f < significant && length(plan.features) < room; ++f) {
    changed = adopt(findings[f], survey, plan) || changed;
  }
  if (changed && known == 0) return true;

  std::vector<Index> leading = plan.features;
  for (Index f = 0; f < length(findings) && length(leading) < most_paired; ++f) {
    const Index feature = findings[f].features[0];
    if (std::count(leading.begin(), leading.end(), feature) == 0) leading.push_back(feature);
  }
  leading.resize(std::min(length(leading), most_paired));
  const double rival = significant > 0 ? findings[0].clearness : 0;
  return adopt_interaction(leading, rival, survey, plan, workers) || changed ||
         (known == 0 && adopt({findings[0].features}, survey, plan));
}

}  // namespace loofit::kernel
