#pragma once

#include <memory>
#include <vector>

#include "kernel/data/points.hpp"
#include "loofit/kernel.hpp"
#include "simd/kernel_loops.hpp"

namespace loofit::kernel {

using simd::Derivative;
using simd::kLanes;

/// Squared distances stay finite in double precision up to this inverse bandwidth.
constexpr double kLargestGivenScale = 1e100;

/// The precision T resolves a hundredth of a bandwidth at this scale, for coordinates of about 1.
template <class T>
constexpr double kLargestScale = sizeof(T) == sizeof(float) ? 1e5 : 1e14;
/// Beyond this scale, a search could soon need double precision.
constexpr double kFineScale = kLargestScale<float> / 16;

struct KernelForm {
  Kernel kernel = Kernel::gaussian;
  GaussianForm gaussian = GaussianForm::plain;

  /// A bandwidth of this kernel over the Gaussian bandwidth that smooths as much.
  [[nodiscard]] double width() const;
};

/// What is fitted around a query; see JointComponent.
struct Polynomial {
  int degree;
  double damping;
  double reach;
};

struct Axis {
  Index column;
  double scale;  ///< The inverse of the bandwidth.
  bool categorical;
};

/// The axes of the columns whose scale is positive, numeric ones first.
std::vector<Axis> open_axes(const double* scales, const std::vector<bool>& categorical);

/// A kernel of fixed bandwidths around a set of centres, indexed so that a query meets only those
/// within reach. That works best when consecutive centres are close, and the queries of a tile too.
template <class T>
class Smoother {
 public:
  /// `axes` are `open` ones, numeric first, followed by any that only trials use. A centre is
  /// hidden from the queries that share its id.
  Smoother(KernelForm form, std::vector<Axis> axes, Index open, Points centres,
           Span<Index> ids = {});

  [[nodiscard]] const std::vector<Axis>& axes() const { return axes_; }

  Smoother(const Smoother&) = delete;
  Smoother& operator=(const Smoother&) = delete;

  /// Up to kLanes queries and the space to work on them. Results have kLanes values to a row and
  /// last until the next call. A thread needs a Tile of its own.
  class Tile {
   public:
    explicit Tile(const Smoother& smoother);

    void load(Points queries, const Index* rows, Index count, Span<Index> ids = {});

    /// A row for each of the first `width` columns (an even number), and then two per trial.
    const T* sums(const T* columns, Index stride, Index width,
                  const std::vector<simd::Trial<T>>& trials = {});

    /// Fits a local polynomial to (weight, weighted value) pairs, for the accessors below.
    void fit(const T* columns, const Polynomial& polynomial, Derivative derivative);
    [[nodiscard]] double value(Index lane) const { return results_[lane]; }
    [[nodiscard]] double mass(Index lane) const;
    /// The value's derivative by the query's coordinate, or by the logarithm of the scale.
    [[nodiscard]] double slope(Index axis, Index lane) const;

    /// The number of centres that the last call visited.
    [[nodiscard]] Index reach() const { return view_.count; }

   private:
    void measure_within(T reach);

    const Smoother& smoother_;
    std::vector<T> inputs_;
    std::vector<T> results_;
    std::vector<T> shift_;
    Derivative derivative_ = Derivative::none;
    std::unique_ptr<std::int32_t[]> near_;  // Arrays, since clearing them would cost too much.
    std::unique_ptr<T[]> measures_;
    simd::Neighbourhood<T> view_;
  };

  /// Calls visit(tile, first, lanes) on consecutive tiles of queries[rows[...]], in parallel.
  /// `effort` is the rough number of operations for one query and one centre.
  template <class Visit>
  void for_tiles(Workers& workers, Points queries, Span<Index> rows, Span<Index> ids, Index effort,
                 const Visit& visit) const {
    const Index per_query = count_ * effort + 1;
    const Index block =
        kLanes *
        std::clamp<Index>(std::min(kTaskEffort / per_query, rows.size / 16) / kLanes, 1, 64);
    for_blocks(workers, rows.size, block, static_cast<double>(per_query),
               [&](Index begin, Index end) {
                 Tile tile(*this);
                 for (Index first = begin; first < end; first += kLanes) {
                   const Index lanes = std::min(kLanes, end - first);
                   tile.load(queries, rows.data + first, lanes, ids);
                   visit(tile, first, lanes);
                 }
               });
  }

 private:
  static constexpr Index kTaskEffort = 50'000'000;

  void build_boxes();

  KernelForm form_;
  std::vector<Axis> axes_;  // Scales here include the factor that the loops' shapes expect.
  Index numeric_ = 0;
  Index open_;
  Index count_;
  std::vector<T> centres_;
  std::vector<T> ids_;
  std::vector<T> ridge_;
  std::vector<std::vector<T>> boxes_;
  std::vector<simd::BoxLevel<T>> levels_;
};

}  // namespace loofit::kernel
