#include "resampling/noise.hpp"

#include <array>
#include <cmath>

#include "support/curve.hpp"
#include "support/random.hpp"
#include "tuning/interval_policy.hpp"

namespace loofit {
namespace {

constexpr Index kFolds = 5;
constexpr Index kNoFold = kFolds;
constexpr unsigned kBinBits = 4;
constexpr Index kBins = 1U << kBinBits;
constexpr Index kEdgeSample = 6 * kBins;

/// An input cut at its quantiles, or by label.
struct Binned {
  Binned(const NoiseInput& given, const Ids& folds) : input(&given), codes(given.values.size()) {
    cut(given);
    rows.resize(centres.size() * kFolds);
    for (Index i = 0; i < length(codes); ++i)
      ++rows[codes[i] = static_cast<std::int32_t>(codes[i] * kFolds + folds[i])];
  }

  void cut(const NoiseInput& given) {
    if (given.categorical) {
      std::copy(given.values.begin(), given.values.end(), codes.begin());
      centres.resize(*std::max_element(codes.begin(), codes.end()) + 1);
      std::iota(centres.begin(), centres.end(), 0.0);
      return;
    }
    const auto rounded = [step = given.resolution](double x) {
      return step > 0 && std::abs(x) < 1e15 * step ? std::round(x / step) * step : x;
    };
    std::vector<double> sample = picked(given.values, sample_indices(length(codes), kEdgeSample));
    std::transform(sample.begin(), sample.end(), sample.begin(), rounded);
    std::sort(sample.begin(), sample.end());
    // A value that fills several bins gets one of its own.
    std::array<double, kBins> tops{};
    for (Index b = 0; b + 1 < kBins; ++b) tops[b] = sample[(b + 1) * length(sample) / kBins];
    for (Index b = 0; b + 2 < kBins; ++b) {
      const bool opens_run =
          tops[b] == tops[b + 1] && (b == 0 || tops[b - 1] < std::nextafter(tops[b], -kInfinity));
      if (opens_run) tops[b] = std::nextafter(tops[b], -kInfinity);
    }
    const auto bin_of = [&](double x) {
      Index bin = 0;
      for (Index half = kBins / 2; half > 0; half /= 2) bin += half * (x > tops[bin + half - 1]);
      return bin;
    };
    centres.resize(kBins);
    for (Index i = 0; i < length(codes); ++i) {
      const double x = rounded(given.values[i]);
      codes[i] = static_cast<std::int32_t>(bin_of(x));
      centres[codes[i]] = x;
    }
    for (Index first = 0, last = 0; first < length(sample); first = last) {
      while (last < length(sample) && bin_of(sample[last]) == bin_of(sample[first])) ++last;
      centres[bin_of(sample[first])] = sample[(first + last) / 2];
    }
  }

  const NoiseInput* input;
  std::vector<std::int32_t> codes;  ///< Of each row: its bin, times kFolds, plus its fold.
  std::vector<std::int32_t> rows;   ///< With each code.
  std::vector<double> centres;
};

struct Tally {
  void add(const Tally& other) {
    rows += other.rows;
    sum += other.sum;
  }
  /// The mean size, drawn towards 1.
  [[nodiscard]] double level() const {
    return (sum + kIntervalPolicy.prior_rows) / (rows + kIntervalPolicy.prior_rows);
  }

  double rows = 0;
  double sum = 0;
};
using FoldTallies = std::array<Tally, kFolds>;

/// The gain in log-likelihood over a constant, for sizes of mean 1 taken as exponential, when each
/// fold is predicted from the others.
double held_out_gain(const std::vector<FoldTallies>& bins) {
  double gain = 0;
  for (const FoldTallies& folds : bins) {
    Tally all;
    for (const Tally& fold : folds) all.add(fold);
    for (const Tally& fold : folds) {
      if (fold.rows == 0) continue;
      const double level = Tally{all.rows - fold.rows, all.sum - fold.sum}.level();
      gain += fold.sum * (1 - 1 / level) - fold.rows * std::log(level);
    }
  }
  return gain;
}

struct Proposal {
  double gain = -kInfinity;
  const Binned* binned = nullptr;
  std::vector<double> x, y;
};

/// Adds curves one at a time, on the rows outside one fold.
class NoiseFit {
 public:
  NoiseFit(const Vector& sizes, const Ids& folds, Index left_out)
      : noise(Vector::Ones(sizes.size())), sizes_(sizes), left_out_(left_out) {
    for (Index i = 0; i < length(folds); ++i) {
      if (folds[i] == left_out) left_out_rows_.push_back(i);
    }
    rescale();
  }

  void add_curves(const std::vector<Binned>& inputs, Workers& workers) {
    const double least =
        kIntervalPolicy.least_gain +
        kIntervalPolicy.gain_per_log_input * std::log(static_cast<double>(inputs.size()));
    std::vector<const Binned*> open;
    open.reserve(inputs.size());
    for (const Binned& binned : inputs) open.push_back(&binned);
    while (length(model.inputs) < kIntervalPolicy.most_curves) {
      workers.checkpoint();
      Proposal best{least, nullptr, {}, {}};
      // An input that gains too little now seldom gains more once others have had their share.
      const auto lacks_promise = [&](const Binned* binned) {
        return !(propose(*binned, best) > least / 2);
      };
      open.erase(std::remove_if(open.begin(), open.end(), lacks_promise), open.end());
      if (best.binned == nullptr) return;
      open.erase(std::find(open.begin(), open.end(), best.binned));
      adopt(best);
    }
  }

  WidthModel model;
  Vector noise;  ///< Of every row, the left-out ones too.

 private:
  void adopt(const Proposal& proposal) {
    const Binned& binned = *proposal.binned;
    model.inputs.push_back(binned.input->id);
    append_curve(model.curves, proposal.x, proposal.y);
    const Curve curve(proposal.x, proposal.y);
    // A bin's centre will do for the rows that are fitted. The others are read as queries are.
    std::vector<double> by_code(binned.rows.size());
    for (Index b = 0; b < length(binned.centres); ++b)
      std::fill_n(&by_code[b * kFolds], kFolds, curve.held(binned.centres[b]));
    for (Index i = 0; i < noise.size(); ++i) noise[i] *= by_code[binned.codes[i]];
    for (const Index i : left_out_rows_)
      noise[i] *= curve.held(binned.input->values[i]) / by_code[binned.codes[i]];
    rescale();
  }

  void rescale() {
    relative_ = sizes_.cwiseQuotient(noise);
    for (const Index i : left_out_rows_) relative_[i] = 0;
    const double sum = relative_.sum();
    const double mean =
        sum > 0 ? sum / static_cast<double>(noise.size() - length(left_out_rows_)) : 1;
    model.size *= mean;
    noise *= mean;
    relative_ /= mean;
  }

  /// Tries ever coarser bins, and returns their best gain.
  double propose(const Binned& binned, Proposal& best) const {
    std::vector<double> sums(binned.rows.size()), rows(binned.centres.size());
    for (Index i = 0; i < noise.size(); ++i) sums[binned.codes[i]] += relative_[i];
    std::vector<FoldTallies> bins(rows.size());
    for (Index code = 0; code < length(sums); ++code) {
      if (code % kFolds == left_out_) continue;
      bins[code / kFolds][code % kFolds] = {static_cast<double>(binned.rows[code]), sums[code]};
      rows[code / kFolds] += binned.rows[code];
    }
    double most = -kInfinity;
    for (Index width = 1; bins.size() > 1; width *= 2) {
      most = std::max(most, held_out_gain(bins));
      if (most > best.gain) {
        best = curve_through(binned, bins, rows, width);
        best.gain = most;
      }
      if (binned.input->categorical) break;
      std::vector<FoldTallies> coarser(bins.size() / 2);
      for (Index b = 0; b < length(bins); ++b) {
        for (Index fold = 0; fold < kFolds; ++fold) coarser[b / 2][fold].add(bins[b][fold]);
      }
      bins = std::move(coarser);
    }
    return most;
  }

  /// Each of `bins` joins `width` of the finest ones, which hold `rows`, and stands at its median.
  static Proposal curve_through(const Binned& binned, const std::vector<FoldTallies>& bins,
                                const std::vector<double>& rows, Index width) {
    Proposal curve{0, &binned, {}, {}};
    for (Index b = 0; b < length(bins); ++b) {
      Tally all;
      for (const Tally& fold : bins[b]) all.add(fold);
      if (all.rows == 0 && !binned.input->categorical) continue;
      Index middle = b * width;
      for (double below = rows[middle]; 2 * below < all.rows;) below += rows[++middle];
      curve.x.push_back(binned.centres[middle]);
      curve.y.push_back(all.level());
    }
    if (binned.input->categorical) {  // Labels after the last that was held out.
      curve.x.push_back(curve.x.back() + 1);
      curve.y.push_back(1);
    } else if (curve.x.size() > 1) {
      const auto filled = [](double count) { return count > 0; };
      extend(curve, binned.centres[std::find_if(rows.begin(), rows.end(), filled) - rows.begin()],
             binned.centres[rows.rend() - std::find_if(rows.rbegin(), rows.rend(), filled) - 1]);
    }
    return curve;
  }

  /// Continues the trend into the outer halves of the end bins, by at most half of its last step.
  static void extend(Proposal& curve, double lowest, double highest) {
    const auto beyond = [&](Index end, Index next, double at) {
      const double steps = std::min((at - curve.x[end]) / (curve.x[end] - curve.x[next]), 0.5);
      return curve.y[end] * std::pow(curve.y[end] / curve.y[next], steps);
    };
    const Index last = length(curve.x) - 1;
    const double low = beyond(0, 1, lowest), high = beyond(last, last - 1, highest);
    if (highest > curve.x.back()) {
      curve.x.push_back(highest);
      curve.y.push_back(high);
    }
    if (lowest < curve.x.front()) {
      curve.x.insert(curve.x.begin(), lowest);
      curve.y.insert(curve.y.begin(), low);
    }
  }

  const Vector& sizes_;

  Index left_out_;
  Ids left_out_rows_;
  Vector relative_;  // sizes_ over noise.
};

double log_likelihood(const Vector& sizes, const Vector& noise) {
  return -(sizes.array() / noise.array() + noise.array().log()).sum();
}

}  // namespace

Vector fit_noise(const Vector& sizes, const Ids& units,
                 const std::vector<const NoiseInput*>& inputs, WidthModel& model,
                 Workers& workers) {
  // Every run of kFolds units is spread over all the folds, from a random start.
  Ids folds(units.size());
  for (Index i = 0; i < length(units); ++i) {
    folds[i] = (units[i] + random_below(kFolds, units[i] / kFolds)) % kFolds;
  }
  std::vector<Binned> binned;
  binned.reserve(inputs.size());
  for (const NoiseInput* input : inputs) binned.emplace_back(*input, folds);

  NoiseFit whole(sizes, folds, kNoFold);
  Vector constant = whole.noise;
  if (!binned.empty()) whole.add_curves(binned, workers);
  Vector held_out = constant;
  const Index refits = whole.model.inputs.empty() ? 0 : kFolds;
  workers.parallel_for(refits, flops(sizes.size(), length(inputs), 60), [&](Index fold) {
    NoiseFit others(sizes, folds, fold);
    others.add_curves(binned, workers);
    for (Index i = 0; i < sizes.size(); ++i) {
      if (folds[i] == fold) held_out[i] = others.noise[i];
    }
  });
  if (refits == 0 || !(log_likelihood(sizes, held_out) > log_likelihood(sizes, constant))) {
    model.size *= constant[0];
    return constant;
  }
  model.size *= whole.model.size;
  model.inputs = std::move(whole.model.inputs);
  model.curves = std::move(whole.model.curves);
  return held_out;
}

}  // namespace loofit
