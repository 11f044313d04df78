#include "kernel/smoother/smoother.hpp"

#include <cmath>
#include <limits>
#include <type_traits>
#include <utility>

namespace loofit::kernel {
namespace {

/// (1 - u^2 / 17.5)^8 is within 0.02 of exp(-u^2 / 2), at a quarter of the cost.
constexpr double kTruncatedSquaredRadius = 17.5;
/// The exponent beyond which a Gaussian weight counts as zero: on its own, well short of slow
/// subnormal numbers; beside the nearest row's, once it is lost in rounding.
constexpr double kLargestExponent = 600;
template <class T>
constexpr double kLargestRelativeExponent = std::is_same_v<T, float> ? 12 : 36;
/// Most queries have a row within this exponent, so that one search finds all their neighbours.
constexpr double kUsualNearestExponent = 4;
/// Added to the variance of a local linear fit's regressors, in squared bandwidths.
constexpr double kRidge = 1e-11;

template <class T>
const simd::KernelLoopsOf<T>& loops() {
  if constexpr (std::is_same_v<T, float>) {
    return simd::kernel_loops().single_precision;
  } else {
    return simd::kernel_loops().double_precision;
  }
}

simd::Shape shape_of(KernelForm form) {
  switch (form.kernel) {
    case Kernel::epanechnikov:
      return simd::Shape::epanechnikov;
    case Kernel::tricube:
      return simd::Shape::tricube;
    case Kernel::uniform:
      return simd::Shape::uniform;
    default:
      return form.gaussian == GaussianForm::truncated ? simd::Shape::truncated
                                                      : simd::Shape::gaussian;
  }
}

}  // namespace

double KernelForm::width() const {
  if (kernel == Kernel::gaussian) return 1;
  if (kernel == Kernel::epanechnikov) return std::sqrt(5.0);
  return std::sqrt(kernel == Kernel::tricube ? 243.0 / 35 : 3.0);
}

std::vector<Axis> open_axes(const double* scales, const std::vector<bool>& categorical) {
  std::vector<Axis> axes;
  for (const bool kind : {false, true}) {
    for (Index j = 0; j < length(categorical); ++j) {
      if (scales[j] > 0 && categorical[j] == kind) axes.push_back({j, scales[j], kind});
    }
  }
  return axes;
}

template <class T>
Smoother<T>::Smoother(KernelForm form, std::vector<Axis> axes, Index open, Points centres,
                      Span<Index> ids)
    : form_(form), axes_(std::move(axes)), open_(open), count_(centres.count) {
  for (Axis& axis : axes_) {
    if (form.kernel == Kernel::gaussian) {
      axis.scale /=
          std::sqrt(form.gaussian == GaussianForm::truncated ? kTruncatedSquaredRadius : 2.0);
    }
    ridge_.push_back(static_cast<T>(kRidge * std::min(1.0, axis.scale * axis.scale)));
  }
  while (numeric_ < open && !axes_[numeric_].categorical) ++numeric_;
  centres_.resize(count_ * axes_.size());
  T* out = centres_.data();
  for (Index k = 0; k < count_; ++k) {
    for (const Axis& axis : axes_) *out++ = static_cast<T>(centres[k][axis.column] * axis.scale);
  }
  for (const Index id : ids) ids_.push_back(static_cast<T>(id));
  build_boxes();
}

template <class T>
void Smoother<T>::build_boxes() {
  // Spare lanes repeat the last child, which leaves the box of its node as it is.
  const auto gather = [&](Index children, const auto& read) {
    std::vector<T>& box = boxes_.emplace_back(block_count(children, kLanes) * open_ * kLanes);
    T* out = box.data();
    for (Index first = 0; first < children; first += kLanes) {
      for (Index j = 0; j < open_; ++j) {
        for (Index c = 0; c < kLanes; ++c) *out++ = read(std::min(first + c, children - 1), j);
      }
    }
    return box.data();
  };
  const T* leaves =
      gather(count_, [&](Index k, Index j) { return centres_[k * length(axes_) + j]; });
  levels_.push_back({leaves, leaves, count_});
  while (levels_.back().children > kLanes) {
    const simd::BoxLevel<T> below = levels_.back();
    const Index nodes = block_count(below.children, kLanes);
    const T* lows = gather(nodes, [&](Index node, Index j) {
      const T* lanes = below.lows + (node * open_ + j) * kLanes;
      return *std::min_element(lanes, lanes + kLanes);
    });
    const T* highs = gather(nodes, [&](Index node, Index j) {
      const T* lanes = below.highs + (node * open_ + j) * kLanes;
      return *std::max_element(lanes, lanes + kLanes);
    });
    levels_.push_back({lows, highs, nodes});
  }
}

template <class T>
Smoother<T>::Tile::Tile(const Smoother& smoother)
    : smoother_(smoother),
      inputs_((2 * smoother.axes_.size() + 1) * kLanes, std::numeric_limits<T>::max()),
      near_(new std::int32_t[smoother.count_ + simd::kCentreGroup]),
      view_() {
  const KernelForm form = smoother.form_;
  view_.shape = shape_of(form);
  view_.cutoff = 1;
  if (view_.shape == simd::Shape::gaussian) {
    view_.cutoff = static_cast<T>(
        form.gaussian == GaussianForm::nearest ? kLargestRelativeExponent<T> : kLargestExponent);
  }
  view_.numeric = smoother.numeric_;
  view_.open = smoother.open_;
  view_.axes = length(smoother.axes_);
  view_.queries = inputs_.data();
  view_.caps = view_.queries + view_.axes * kLanes;
  view_.centres = smoother.centres_.data();
  view_.centre_ids = smoother.ids_.data();
  view_.near = near_.get();
}

template <class T>
void Smoother<T>::Tile::load(Points queries, const Index* rows, Index count, Span<Index> ids) {
  T* caps = inputs_.data() + view_.axes * kLanes;
  T* query_ids = caps + view_.axes * kLanes;
  for (Index lane = 0; lane < kLanes; ++lane) {
    const Index row = rows[std::min(lane, count - 1)];
    for (Index j = 0; j < view_.axes; ++j) {
      const Axis& axis = smoother_.axes_[j];
      const double coordinate = queries[row][axis.column];
      inputs_[j * kLanes + lane] = static_cast<T>(coordinate * axis.scale);
      if (axis.categorical) {
        caps[j * kLanes + lane] =
            static_cast<T>(coordinate == kUnseenLevel ? 0 : axis.scale * axis.scale);
      }
    }
    if (!ids.empty()) query_ids[lane] = static_cast<T>(ids[row]);
  }
  view_.query_ids = ids.empty() ? nullptr : query_ids;
}

template <class T>
const T* Smoother<T>::Tile::sums(const T* columns, Index stride, Index width,
                                 const std::vector<simd::Trial<T>>& trials) {
  results_.assign((width + 2 * trials.size()) * kLanes, 0);
  loops<T>().find_near(view_, smoother_.levels_.data(), length(smoother_.levels_) - 1,
                       view_.cutoff);
  loops<T>().sums(view_, columns, stride, width, trials.data(), length(trials), results_.data());
  return results_.data();
}

template <class T>
void Smoother<T>::Tile::measure_within(T reach) {
  loops<T>().find_near(view_, smoother_.levels_.data(), length(smoother_.levels_) - 1, reach);
  loops<T>().measure(view_, measures_.get(), shift_.data());
}

template <class T>
void Smoother<T>::Tile::fit(const T* columns, const Polynomial& polynomial, Derivative derivative) {
  const auto [degree, damping, reach] = polynomial;
  if (!measures_) measures_.reset(new T[(smoother_.count_ + simd::kCentreGroup) * kLanes]);
  shift_.resize(kLanes);
  if (smoother_.form_.gaussian == GaussianForm::nearest && view_.shape == simd::Shape::gaussian) {
    measure_within(view_.cutoff + static_cast<T>(kUsualNearestExponent));
    const T farthest = *std::max_element(shift_.begin(), shift_.end());
    if (farthest > kUsualNearestExponent && view_.count < smoother_.count_) {
      measure_within(view_.cutoff + farthest);
    }
  } else {
    measure_within(view_.cutoff);
    shift_.assign(kLanes, 0);
  }
  derivative_ = derivative;
  const Index terms = view_.numeric + 1;
  results_.resize((2 + view_.open + terms * (degree == 0 ? 3 : terms + 3)) * kLanes);
  T* value = results_.data();
  T* slopes = value + 2 * kLanes;
  loops<T>().fit(view_,
                 {columns, shift_.data(), static_cast<T>(damping), static_cast<T>(reach),
                  degree == 0 ? nullptr : smoother_.ridge_.data(), derivative, measures_.get(),
                  slopes + view_.open * kLanes, value, value + kLanes, slopes});
}

template <class T>
double Smoother<T>::Tile::mass(Index lane) const {
  return results_[kLanes + lane] * std::exp(-static_cast<double>(shift_[lane]));
}

template <class T>
double Smoother<T>::Tile::slope(Index axis, Index lane) const {
  // So far from every row, rounding in the squared distances swamps their differences.
  if (shift_[lane] * std::numeric_limits<T>::epsilon() > 1e-3) return 0;
  const double slope = results_[(2 + axis) * kLanes + lane];
  return derivative_ == Derivative::by_query ? slope * smoother_.axes_[axis].scale : slope;
}

template class Smoother<float>;
template class Smoother<double>;

}  // namespace loofit::kernel
