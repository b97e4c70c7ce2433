// Each method orders entries, which are ranks of keys with their positions. The elements then move by those positions,
// and so keep their bits. All but the filter and the radix sort take the same steps for any data, so that each lane can
// hold a row.

#include "ir/expand/sort.h"

#include <algorithm>
#include <bit>
#include <limits>

#include "ir/expand/entries.h"
#include "ir/suggest.h"

namespace lanewise::ir::expand {
namespace {

/// A position is an `i32`.
constexpr std::int64_t kMaxCount = std::numeric_limits<std::int32_t>::max();
/// A network is unrolled up to these counts. Moving a payload then takes a select for each pair of positions.
constexpr std::int64_t kMaxUnrolled = 32;
constexpr std::int64_t kMaxUnrolledSelects = 400;
constexpr std::int64_t kMaxUnrolledInFull = 12;
/// Past these counts, a method that looks at the data wins over one that shares its steps among rows.
constexpr std::int64_t kMaxNetworkInLanes = 2048;
constexpr std::int64_t kMaxNetworkAlone = 128;
/// With fewer rows, too many lanes are idle.
constexpr std::int64_t kLeastRows = 16;
/// The filter moves all kept entries for each that it admits, so it needs them to be few, and a small share.
constexpr std::int64_t kMaxKeptByFilter = 256;
constexpr std::int64_t kFilterRatio = 8;
constexpr std::int64_t kFilterBlock = 32;
constexpr std::int64_t kRadix = 256;

/// Batcher's merge exchange (Knuth's algorithm 5.2.2 M). `ordered` gives two items as the earlier and the later.
template <class Item, class Order>
void merge_exchange(std::vector<Item>& row, const Order& ordered) {
  const std::size_t half = std::bit_floor(row.size() - 1);
  for (std::size_t bit = half; bit > 0; bit /= 2) {
    for (std::size_t span = 2 * half; span > bit; span /= 2) {
      const bool is_first = span == 2 * half;
      const std::size_t distance = is_first ? bit : span - bit;
      for (std::size_t low = 0; low + distance < row.size(); ++low) {
        if (((low & bit) == 0) == is_first)
          std::tie(row[low], row[low + distance]) = ordered(row[low], row[low + distance]);
      }
    }
  }
}

/// `elements[position]`, by a tree of selects on the bits of `position`.
Term chosen(std::span<const Term> elements, Term position) {
  if (elements.size() == 1) return elements[0];
  const std::size_t half = std::bit_floor(elements.size() - 1);
  const Term low = chosen(elements.first(half), position);
  return select(equal(position & half, 0), low, chosen(elements.subspan(half), position));
}

/// Up to how many kept entries insertion beats a network, which takes about log2(count)^2 / 4 steps for each entry.
std::int64_t max_inserted(std::int64_t count) {
  const auto levels = static_cast<std::int64_t>(std::bit_width(static_cast<std::uint64_t>(count - 1)));
  return std::min<std::int64_t>(levels * levels / 3, 32);
}

class Sorter {
 public:
  Sorter(Writer& writer, std::span<const Buffer* const> buffers, Term count, bool descending, Term kept)
      : writer_(writer), buffers_(buffers), count_(count), descending_(descending), kept_(kept) {}

  /// `has_rows` says whether the loops around the sort can fill the lanes.
  void write(Term has_rows) {
    const std::optional<std::int64_t> count = count_.constant();
    const std::optional<std::int64_t> kept = kept_.constant();
    if (count.value_or(2) < 2 || kept.value_or(1) < 1) return;
    const bool inserts = kept && *kept <= max_inserted(count.value_or(kMaxNetworkAlone));
    if (count && *count <= kMaxUnrolled) {
      const std::int64_t wanted = kept.value_or(*count);
      const std::int64_t selects = *count * wanted * (std::ssize(buffers_) - 1);
      const bool is_worthwhile = !inserts && selects <= kMaxUnrolledSelects && (wanted < *count || selects == 0);
      if (*count <= kMaxUnrolledInFull || is_worthwhile)
        return unrolled_network(*count, static_cast<std::size_t>(wanted));
    }
    const std::int64_t max_network = is_false(has_rows.expr()) ? kMaxNetworkAlone : kMaxNetworkInLanes;
    const auto short_rows = [&] { inserts ? insertion(*kept, max_network) : network(max_network); };
    const auto long_rows = [&] {
      if (kept_.expr() == count_.expr()) return radix_sort();
      const Term is_few = kept_ <= kMaxKeptByFilter;
      writer_.branch(
          kept && *kept * kFilterRatio <= kMaxNetworkAlone ? is_few : is_few & (kept_ * kFilterRatio <= count_),
          [&] { filter(); }, [&] { radix_sort(); });
    };
    const auto is_short = [&](Term length) {
      return (length <= max_network) & ((length <= kMaxNetworkAlone) | has_rows);
    };
    writer_.branch(is_short(is_true(is_short(capacity()).expr()) ? capacity() : count_), short_rows, long_rows);
  }

 private:
  Entries entries(std::int64_t max_count) const { return {writer_, buffers_[0], descending_, max_count}; }
  /// What scratch memory must hold: at least the count, in terms that an extent may use.
  Term capacity() const { return count_.constant() ? count_ : writer_.length(buffers_[0]); }
  Term filled() const { return kept_.expr() == count_.expr() ? count_ : min(kept_, count_); }

  /// A network on values, so what leads to no element that is read later is dead code. The keys have a cheaper network
  /// of their own, without positions.
  void unrolled_network(std::int64_t count, std::size_t kept) {
    const Entries entries = this->entries(count);
    const auto elements_of = [&](const Buffer* buffer) {
      std::vector<Term> elements;
      elements.reserve(static_cast<std::size_t>(count));
      for (std::int64_t position = 0; position < count; ++position) elements.push_back(writer_.load(buffer, position));
      return elements;
    };
    const std::vector<Term> keys = elements_of(buffers_[0]);
    if (buffers_.size() > 1) {
      const std::vector<Term> sources = unrolled_positions(entries, keys);
      for (const Buffer* payload : buffers_.subspan(1)) {
        const std::vector<Term> elements = elements_of(payload);
        for (std::size_t target = 0; target < kept; ++target)
          writer_.store(payload, target, chosen(elements, sources[target]));
      }
    }

    std::vector<Term> ranks;
    ranks.reserve(keys.size());
    for (const Term& key : keys) ranks.push_back(entries.rank_of(key));
    merge_exchange(ranks, [&](Term a, Term b) {
      return std::pair<Term, Term>{writer_.let("low", min(a, b)), writer_.let("high", max(a, b))};
    });
    std::vector<const Buffer*> sorted;
    for (const Term& rank : std::span(ranks).first(kept))
      sorted.push_back(writer_.variable("key", entries.key_of(rank)));
    if (is_real(keys[0].type())) {
      writer_.branch(entries.loses_bits(keys), [&] {
        const std::vector<Term> sources = unrolled_positions(entries, keys);
        for (std::size_t target = 0; target < kept; ++target)
          writer_.assign(sorted[target], chosen(keys, sources[target]));
      });
    }
    for (std::size_t target = 0; target < kept; ++target)
      writer_.store(buffers_[0], target, writer_.read(sorted[target]));
  }

  /// Where each of the sorted keys comes from.
  std::vector<Term> unrolled_positions(const Entries& entries, std::span<const Term> keys) {
    std::vector<Entry> row;
    for (const Term& key : keys) row.push_back(entries.entry(key, writer_.integer(std::ssize(row))));
    merge_exchange(row, [&](const Entry& a, const Entry& b) { return entries.ordered(a, b); });
    std::vector<Term> positions;
    positions.reserve(row.size());
    for (const Entry& entry : row) positions.push_back(entries.position(entry));
    return positions;
  }

  /// `merge_exchange` in loops.
  void network(std::int64_t max_count) {
    const Entries entries = this->entries(max_count);
    const Term length = min(capacity(), max_count);
    const EntryBuffer row = entries.local("entries", length);
    writer_.loop("fill", count_, [&](Term position) { entries.store(row, position, entries.at(position)); });
    const Term one = writer_.integer(1);
    const Term levels = writer_.let("levels", bit_width(max(count_ - 1, 0)));
    writer_.ordered_loop("level", levels, [&](Term level) {
      const Term shift = writer_.let("shift", levels - 1 - level);
      const Term bit = writer_.let("bit", one << shift);
      writer_.ordered_loop("pass", level + 1, [&](Term pass) {
        const Term start = writer_.let("start", select(equal(pass, 0), 0, bit));
        const Term distance = writer_.let("distance", select(equal(pass, 0), bit, (one << (levels - pass)) - bit));
        // The lower ends of the pairs come in runs of `bit`, with gaps as long.
        const Term reach = writer_.let("reach", max(count_ - distance - start, 0));
        const Term pairs = ((reach >> 1) & -bit) + min(reach & (bit * 2 - 1), bit);
        writer_.ordered_loop("pair", writer_.let("pairs", pairs), [&](Term pair) {
          const Term low = writer_.let("at", pair + (pair & -bit) + start);
          const Entry first = entries.load(row, low);
          const auto [earlier, later] = entries.ordered(first, entries.load(row, low + distance));
          entries.store(row, low, earlier);
          entries.store(row, low + distance, later);
        });
      });
    });
    permute(entries, row, writer_.integer(0), length);
  }

  /// Passes each entry through the `kept` best so far, which are variables.
  void insertion(std::int64_t kept, std::int64_t max_count) {
    const Entries entries = this->entries(max_count);
    std::vector<EntryBuffer> best(static_cast<std::size_t>(kept));
    for (EntryBuffer& slot : best) slot = entries.variable("best", entries.last());
    writer_.ordered_loop("next", count_, [&](Term position) {
      Entry entry = entries.at(position);
      for (const EntryBuffer& slot : best) {
        auto [earlier, later] = entries.ordered(entries.read(slot), entry);
        entries.assign(slot, earlier);
        entry = std::move(later);
      }
    });
    const EntryBuffer row = entries.local("entries", kept_);
    for (std::size_t slot = 0; slot < best.size(); ++slot) entries.store(row, slot, entries.read(best[slot]));
    permute(entries, row, writer_.integer(0), kept_);
  }

  /// Skips the blocks in which no key beats the worst that is kept so far.
  void filter() {
    const Entries entries = this->entries(kMaxCount);
    const Term length = kept_.constant() ? kept_ : writer_.integer(kMaxKeptByFilter);
    const EntryBuffer best = entries.local("best", length);
    writer_.loop("clear", kept_, [&](Term slot) { entries.store(best, slot, entries.last()); });
    const Term blocks = select(kept_ > 0, (count_ + (kFilterBlock - 1)).apply(Op::FloorDiv, {kFilterBlock}), 0);
    writer_.ordered_loop("block", blocks, [&](Term block) {
      const Term first = block * kFilterBlock;
      const Term width = min(count_ - first, kFilterBlock);
      const auto worst = [&] { return entries.rank(entries.load(best, kept_ - 1)); };
      const Term bar = writer_.let("bar", worst());
      const Term has_better = writer_.reduce(ReduceKind::Any, "look", width, [&](Term at) {
        return entries.rank_of(writer_.load(buffers_[0], first + at)) < bar;
      });
      writer_.branch(has_better | (first < kept_), [&] {
        writer_.ordered_loop("next", width, [&](Term at) {
          const Entry entry = entries.at(first + at);
          writer_.branch((entries.rank(entry) < worst()) | (first + at < kept_),
                         [&] { admit(entries, best, length, entry); });
        });
      });
    });
    permute(entries, best, writer_.integer(0), length);
  }

  /// Each slot takes the median of itself, the slot before it and the entry, so that the loop has no order.
  void admit(const Entries& entries, const EntryBuffer& best, Term length, const Entry& entry) {
    const EntryBuffer pushed = entries.local("pushed", length + 1);
    entries.store(pushed, 0, entry);
    writer_.loop("push", kept_, [&](Term slot) {
      entries.store(pushed, slot + 1, entries.ordered(entries.load(best, slot), entry).second);
    });
    writer_.loop("slot", kept_, [&](Term slot) {
      const Entry own = entries.load(best, slot);
      entries.store(best, slot, entries.ordered(own, entries.load(pushed, slot)).first);
    });
  }

  /// A byte at a time from the least significant, between the two halves of a local.
  void radix_sort() {
    const Entries entries = this->entries(kMaxCount);
    const Term length = capacity();
    const EntryBuffer halves = entries.local("entries", length * 2);
    writer_.loop("fill", count_, [&](Term position) { entries.store(halves, position, entries.at(position)); });
    const Buffer* half = writer_.variable("half", writer_.integer(0));
    writer_.ordered_loop("digit", writer_.integer(entries.digits()), [&](Term which) {
      const Term from = writer_.read(half);
      const Term radix = writer_.integer(kRadix);
      const Buffer* buckets = writer_.local("buckets", Type::I32, radix);
      const auto next_slot = [&](const Entry& entry) {
        const Term digit = writer_.let("byte", entries.digit(entry, which));
        const Term slot = writer_.load(buckets, digit);
        writer_.store(buckets, digit, slot + 1);
        return slot.to(Type::I64);
      };
      writer_.loop("clear", radix, [&](Term digit) { writer_.store(buckets, digit, 0); });
      writer_.ordered_loop("tally", count_, [&](Term at) { next_slot(entries.load(halves, from + at)); });
      const Term commonest = writer_.load(buckets, entries.digit(entries.load(halves, from), which));
      // A byte that all keys share changes nothing.
      writer_.branch(commonest.to(Type::I64) < count_, [&] {
        const Buffer* total = writer_.variable("total", writer_.integer(0, Type::I32));
        writer_.ordered_loop("sum", radix, [&](Term digit) {
          const Term before = writer_.read(total);
          writer_.assign(total, before + writer_.load(buckets, digit));
          writer_.store(buckets, digit, before);
        });
        writer_.ordered_loop("deal", count_, [&](Term at) {
          const Entry entry = entries.load(halves, from + at);
          entries.store(halves, writer_.let("slot", length - from + next_slot(entry)), entry);
        });
        writer_.assign(half, length - from);
      });
    });
    permute(entries, halves, writer_.read(half), length);
  }

  /// Moves the kept elements to where their entries are, counted from `first`. At most `length` are kept.
  void permute(const Entries& entries, const EntryBuffer& row, Term first, Term length) {
    for (const Buffer* buffer : buffers_) {
      const Buffer* moved = writer_.local("moved", buffer->type, length);
      writer_.loop("take", filled(), [&](Term target) {
        const Entry entry = entries.load(row, first + target);
        const auto fetch = [&] {
          writer_.store(moved, target, writer_.load(buffer, entries.position(entry).to(Type::I64)));
        };
        if (buffer != buffers_[0]) return fetch();
        // A rank mostly tells its key, which saves a gather.
        writer_.store(moved, target, entries.key_of(entries.rank(entry)));
        if (is_real(buffer->type)) writer_.branch(entries.is_shared(entries.rank(entry)), fetch);
      });
      writer_.loop("put", filled(), [&](Term target) { writer_.store(buffer, target, writer_.load(moved, target)); });
    }
  }

  Writer& writer_;
  std::span<const Buffer* const> buffers_;
  Term count_;
  bool descending_;
  Term kept_;  ///< From 0 to `kMaxCount`, and the same expression as the count if all are kept.
};

}  // namespace

void sort(Draft& draft, std::span<const Buffer* const> buffers, const std::optional<Operand>& count, bool descending,
          const std::optional<Operand>& keep) {
  Writer writer(draft, "sort_");
  const Term sorted = count ? writer.argument(*count, "a sort's count") : writer.length(buffers[0]);
  Term kept = sorted;
  if (keep && (!count || keep->is_literal() || keep->expr() != count->expr()))
    kept = max(min(writer.argument(*keep, "a sort's 'keep'"), kMaxCount), 0);
  if (is_true((kept >= sorted).expr())) kept = sorted;

  bool can_run = true;
  const auto require = [&](Term condition, std::string message) {
    can_run = can_run && !is_false(condition.expr());
    writer.check(condition, std::move(message));
  };
  require(sorted >= 0, "the count of a sort is negative");
  for (const Buffer* buffer : buffers)
    require(sorted <= writer.length(buffer), "the count of a sort is more than the length of " + quoted(buffer->name));
  require(sorted <= kMaxCount, "a sort takes fewer than 2^31 elements");
  if (!can_run) return;
  Term rows = writer.integer(1);
  for (Expr trips : draft.independent_trips()) {
    const Term factor = trips != nullptr ? max(min(writer.term(trips), kLeastRows), 0) : writer.integer(kLeastRows);
    rows = factor.constant() == kLeastRows ? factor : min(rows * factor, kLeastRows);
    if (rows.constant() == kLeastRows) break;
  }
  Sorter(writer, buffers, sorted, descending, kept).write(rows >= kLeastRows);
}

}  // namespace lanewise::ir::expand
