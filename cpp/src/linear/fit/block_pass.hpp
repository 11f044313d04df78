// One pass of a blockwise fit: what a search asks of every block, and how the answers are read.
#pragma once

#include "linear/fit/candidate.hpp"
#include "linear/model/linear_intervals.hpp"
#include "loofit/blockwise.hpp"

namespace loofit {

/// Builds the paths that a request names. It does not change afterwards, so blocks can share it.
class BlockPass {
 public:
  BlockPass(std::shared_ptr<const Moments> moments, ElasticNetOptions options, PassRequest request,
            Workers& workers);
  BlockPass(const BlockPass&) = delete;
  BlockPass& operator=(const BlockPass&) = delete;

  [[nodiscard]] const PassRequest& request() const { return request_; }

  /// For any pass but the last.
  [[nodiscard]] LooSums measure(const LinearData& block, Workers& workers) const;
  /// Tells each target's search what `measure` found in all blocks.
  void tell(const LooSums& all_blocks, std::vector<Search>& searches) const;

  /// For the last pass.
  [[nodiscard]] BlockResiduals leave_out(const LinearData& block, Workers& workers) const;
  /// Adds to each target's fit what `leave_out` found in all blocks.
  void report(const LooSums& all_blocks, std::vector<ElasticNetFit>& fits, Workers& workers) const;

 private:
  struct Probe {
    std::unique_ptr<Candidate> candidate;
    std::vector<double> l1;
    IntervalSampler sampler{{}, {}};  // In the last pass.
  };

  std::shared_ptr<const Moments> moments_;
  ElasticNetOptions options_;
  PassRequest request_;
  std::vector<Probe> probes_;  // One for each item of the request.
};

}  // namespace loofit
