#include "check.hpp"
#include "kernel_table.hpp"

namespace {

using namespace loofit;
using testing::Table;

void merged_rows_give_one_result_on_any_threads() {
  const Table table(16'500);
  KernelEnsembleOptions options;
  options.shrink = {0.6};
  options.max_stages = 10;
  options.terms = KernelEnsembleOptions::Terms::joint;
  const KernelEnsembleFit one = fit_kernel_ensemble(table.data(), options, {1, {}});
  const KernelEnsembleFit three = fit_kernel_ensemble(table.data(), options, {3, {}});
  CHECK(predict(one.model, table.view(500)) == predict(three.model, table.view(500)));
  CHECK(table.error_of(one.model) < 0.2);
}

void one_estimate_merges_its_rows() {
  const Table table(20'100);
  CHECK(table.error_of(fit_kernel_regression(table.data(), {{0.02, 0.05, 0.1}}).model) < 0.05);
}

}  // namespace

int main() {
  return testing::run(merged_rows_give_one_result_on_any_threads, one_estimate_merges_its_rows);
}
