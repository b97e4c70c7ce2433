// The shapes that a contraction's register tile can take, and what each would cost.
#pragma once

#include <vector>

#include "heuristics/contraction.h"
#include "heuristics/target.h"

namespace lanewise::heuristics {

/// About this many rows share one packed panel, which leaves threads enough tasks.
constexpr double kRowsPerPanel = 600;

/// So many terms of a float sum may go into a plain accumulator.
constexpr std::int64_t kPlainTerms = 256;

struct TileShape {
  struct Side {
    int loop = 0;
    int copies = 1;
  };

  Side vectors;  ///< The vector dimension, which is an outer loop or the innermost one, and its unrolling.
  int lanes = 1;
  std::vector<Side> jammed;  ///< Inner loops first.
  bool packs = false;        ///< The panel is read from a dense copy.
  double cycles = 0;         ///< Estimated, for the whole nest.
};

/// The loads that a tile with lanes across an outer loop takes as vectors, and shares among its rows.
std::vector<const Contraction::Value*> panel_of(const Contraction& nest, const TileShape& shape);

/// Whether the tile's rows are neighbours in this operand, and its terms far apart, as in a transposed left factor.
bool is_read_down_columns(const Contraction& nest, const TileShape& shape, const Contraction::Value& load);

/// Whether a block of rows of this operand is copied, for all panels to pass over: with its padding, which spares the
/// tile a branch for each row, or transposed.
bool copies_rows(const Contraction& nest, const TileShape& shape, const Contraction::Value& load);
/// The outer loops that reread the panel and can run inside its blocks: the innermost two at most, outermost first.
std::vector<int> loops_sharing_panel(const Contraction& nest, const TileShape& shape);

/// The shapes that fit the registers and should beat the plain loops, the cheapest first.
std::vector<TileShape> tile_shapes(const Contraction& nest, int lanes, const Target& target, const Settings& settings);

}  // namespace lanewise::heuristics
