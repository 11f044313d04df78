// The elastic net on rows that arrive in blocks. The path needs only their merged moments, and
// LOO only further passes over the blocks:
//
//   BlockwiseSearch search(<merge of moments_of(block)>, options);        // pass 1
//   while (!search.has_chosen()) {                                        // pass 2, seldom more
//     search.update(<merge of search.curve_sums(block)>);
//   }
//   fits = search.finish(<merge of search.leave_out(block).sums>);        // last pass
//
// Blocks may be empty and are independent, so they can be spread over threads or machines.
#pragma once

#include <memory>
#include <optional>
#include <vector>

#include "loofit/elastic_net.hpp"

namespace loofit {

/// Their matrix of correlations takes 800 MB.
constexpr Index kMaxBlockwiseFeatures = 10'000;

/// Weighted first and second moments of the features, followed by the targets.
struct Moments {
  Index n_features = 0;
  Index n_targets = 0;
  Index n_rows = 0;  ///< Of positive weight.
  double weight = 0;
  bool centred = true;
  /// A column's mean is origin + mean. The origin is one of its values, so that a large offset
  /// costs no precision.
  std::vector<double> origin;
  std::vector<double> mean;
  std::vector<double> scale;         ///< Root mean square about the mean; 0 if constant.
  std::vector<double> correlations;  ///< (features + targets) x features, by columns.
  std::vector<double> extremes;      ///< The two least and two greatest values of each feature.
};

Moments moments_of(const LinearData& block, bool fit_intercept = true,
                   const Execution& execution = {});
Moments merge(const Moments& first, const Moments& second);

/// The path of a single target.
ElasticNetPath enet_path(const Moments& moments, double l2 = 0, const ModelOptions& model = {},
                         double l1_min = 0, const Execution& execution = {});

/// Sums over rows, which only the search that made them can interpret.
struct LooSums {
  std::vector<double> values;                ///< Merged by adding,
  std::vector<std::vector<double>> records;  ///< by joining,
  Moments moments;                           ///< and as moments are.
};

LooSums merge(const LooSums& first, const LooSums& second);

struct BlockResiduals {
  std::vector<double> loo_residuals;  ///< rows x targets, by rows.
  std::vector<double> leverage;       ///< Likewise.
  LooSums sums;
};

/// Throws if a blockwise search would refuse these options, so that no data is read in vain.
void require_blockwise(const ElasticNetOptions& options, Index n_features);

/// Rows with a cell that dwarfs the rest of its column cannot be subtracted from the moments, so
/// they are kept apart from those of the other rows.
struct RowsApart {
  Moments others;
  std::vector<double> records;  ///< For each row: its weight, features and targets.
};

/// What the next pass is to measure. It is plain data, for sending to where the blocks are.
struct PassRequest {
  enum class Kind { dominant_rows, errors, last };
  /// A whole curve, or with `l1` the exact error at one point of it.
  struct Item {
    Index target = 0;
    double l2 = 0;
    bool guarded = false;
    std::optional<double> l1;
  };

  Kind kind = Kind::errors;
  std::vector<Item> items;
  RowsApart apart;
};

class BlockPass;

/// The work of one pass on a block. It may run on several threads at once.
class BlockwisePass {
 public:
  /// For a search on another machine, given its moments, its options and its request.
  BlockwisePass(Moments moments, ElasticNetOptions options, PassRequest request,
                const Execution& execution = {});

  /// Until the search has chosen.
  [[nodiscard]] LooSums curve_sums(const LinearData& block, const Execution& execution = {}) const;
  /// Afterwards: exact LOO of the chosen models.
  [[nodiscard]] BlockResiduals leave_out(const LinearData& block,
                                         const Execution& execution = {}) const;

 protected:
  BlockwisePass() = default;

  std::shared_ptr<const BlockPass> pass_;
};

/// The search of fit_elastic_net, leaving out single rows, and its present pass. It refuses `cv`
/// and groups.
class BlockwiseSearch : public BlockwisePass {
 public:
  BlockwiseSearch(Moments moments, ElasticNetOptions options, const Execution& execution = {});
  ~BlockwiseSearch();
  BlockwiseSearch(const BlockwiseSearch&) = delete;
  BlockwiseSearch& operator=(const BlockwiseSearch&) = delete;

  [[nodiscard]] bool has_chosen() const;
  [[nodiscard]] const PassRequest& request() const;
  /// Moves on to the next pass. If it throws, the search is as it was, and it can be called again.
  void update(const LooSums& all_blocks, const Execution& execution = {});
  /// One fit per target, without the per-row results.
  [[nodiscard]] std::vector<ElasticNetFit> finish(const LooSums& all_blocks,
                                                  const Execution& execution = {}) const;

 private:
  struct State;
  std::unique_ptr<State> state_;
};

}  // namespace loofit
