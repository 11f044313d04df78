#include "linear/descent/design.hpp"

#include <utility>

namespace loofit {
namespace {

constexpr Index kBlockColumns = 64, kBlockRows = 512;
constexpr double kLargestEntry = 1e12;

}  // namespace

template <class T>
Design<T>::Design(const Table& x, const Scaling& scaling, Ids features, const Vector& weights,
                  Workers& workers)
    : x_(x), rows_(x.rows()), features_(std::move(features)) {
  const auto is_dense = [&](Index j) { return !x.is_sparse() || scaling.is_off_centre(j); };
  dense_ = std::stable_partition(features_.begin(), features_.end(), is_dense) - features_.begin();
  zeros_.resize(dense_ > 0 ? rows_ : 0);
  for (Index at = 0; at < size(); ++at) {
    offsets_.push_back(offsets_.back() +
                       (at < dense_ ? rows_ : x.by_columns().line(features_[at]).size));
  }
  for (Index at = dense_; at < size(); ++at)
    means_.push_back(-scaling.standardize(features_[at], 0));
  values_.reset(new T[offsets_.back()]);
  const Ids all_rows = id_range(0, rows_);
  const Vector kept = (weights.array() > 0).cast<double>();
  std::atomic<bool> fits{true};
  for_blocks(workers, dense_, kBlockColumns, flops(rows_, 30), [&](Index begin, Index end) {
    const Reader reader(x, scaling, slice(features_, begin, end - begin));
    Matrix block(kBlockRows + 8, end - begin);  // Padded against cache conflicts.
    Eigen::Map<Eigen::Matrix<T, Eigen::Dynamic, Eigen::Dynamic>> out(&values_[offsets_[begin]],
                                                                     rows_, end - begin);
    for (Index first = 0; first < rows_; first += kBlockRows) {
      workers.checkpoint();
      const IdSpan some = slice(all_rows, first, kBlockRows);
      reader.read(some, block.topRows(some.size), &kept[first]);
      if (!(block.topRows(some.size).squaredNorm() < kLargestEntry * kLargestEntry)) fits = false;
      out.middleRows(first, some.size) = block.topRows(some.size).template cast<T>();
    }
  });
  const double cost = flops(offsets_.back() / (size() + 1) + 1, 20);
  for_blocks(workers, size() - dense_, 4 * kBlockColumns, cost, [&](Index begin, Index end) {
    for (Index at = dense_ + begin; at < dense_ + end; ++at) {
      const auto [ids, values, count] = x.by_columns().line(features_[at]);
      const double inverse = scaling.inverse(features_[at]);
      for (Index k = 0; k < count; ++k) {
        const double value = kept[ids[k]] > 0 ? values[k] * inverse : 0;
        if (!(std::abs(value) < kLargestEntry)) fits = false;
        values_[offsets_[at] + k] = static_cast<T>(value);
      }
    }
  });
  fits_ = fits;
}

template <class T>
template <class Wider>
Design<T>::Design(const Design<Wider>& from, Workers& workers)
    : x_(from.x_),
      rows_(from.rows_),
      features_(from.features_),
      dense_(from.dense_),
      offsets_(from.offsets_),
      values_(new T[offsets_.back()]),
      zeros_(from.zeros_.size()),
      means_(from.means_),
      fits_(from.fits_) {
  for_blocks(workers, offsets_.back(), 65'536, 8, [&](Index begin, Index end) {
    for (Index at = begin; at < end; ++at) values_[at] = static_cast<T>(from.values_[at]);
  });
}

template <class T>
typename Design<T>::List Design<T>::list(IdSpan positions) const {
  List out;
  const auto fill_block = [&] {
    for (; out.dense % simd::kColumnBlock != 0; ++out.dense) {
      out.columns.push_back({nullptr, zeros_.data(), rows_});
      out.positions.push_back(-1);
    }
  };
  for (const Index at : positions) {
    if (at >= dense_) fill_block();
    const std::int32_t* ids = at < dense_ ? nullptr : x_.by_columns().line(features_[at]).indices;
    out.columns.push_back({ids, &values_[offsets_[at]], offsets_[at + 1] - offsets_[at]});
    out.positions.push_back(at);
    out.dense += static_cast<Index>(at < dense_);
  }
  fill_block();
  return out;
}

template class Design<float>;
template class Design<double>;
template Design<float>::Design(const Design<double>&, Workers&);

}  // namespace loofit
