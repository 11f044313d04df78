// Prediction intervals: the expected size of an error, calibrated on held-out errors.
#pragma once

#include "ensemble/feature_maps.hpp"

namespace loofit::ensemble {

/// Sets the fields of `model` from `noise_inputs` on. Its `maps` and `features` must be set.
/// `tuned` counts the bandwidths that were chosen on the held-out rows.
void fit_noise(KernelModel& model, const Rows& rows, const HeldOut& held_out, Index tuned,
               Workers& workers);

/// How many expected sizes an error stays within, with probability `level`.
double score_at(const KernelModel& model, double level);

/// The expected size of the error at row `row` of X, in the units of y.
double error_size(const KernelModel& model, const std::vector<bool>& categorical, MatrixView X,
                  Index row, double prediction, double mass);

}  // namespace loofit::ensemble
