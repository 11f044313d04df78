// Joins the two kinds of stage into one fitted ensemble.
#pragma once

#include "kernel/data/rows.hpp"

namespace loofit::kernel {

KernelEnsembleFit fit_regression(const Rows& rows, const KernelEnsembleOptions& options,
                                 Workers& workers);

/// `classes` numbers the class of each of the rows from 0.
KernelClassifierFit fit_classes(const Rows& rows, const Vector& classes, Index class_count,
                                const KernelEnsembleOptions& options, Workers& workers);

}  // namespace loofit::kernel
