#pragma once

#include <utility>
#include <vector>

#include "ir/expand/writer.h"

namespace lanewise::ir::expand {

/// A key's rank and its position: packed in one integer where they fit, and otherwise in two. No two entries are equal,
/// so every way to sort them is stable.
using Entry = std::vector<Term>;
/// Entries in memory or in a `var`: a buffer for each integer.
using EntryBuffer = std::vector<const Buffer*>;

/// Makes, compares and moves the entries of one sort.
class Entries {
 public:
  /// Positions are below `max_count`.
  Entries(Writer& writer, const Buffer* keys, bool descending, std::int64_t max_count);

  /// A signed integer that orders `key` as the sort does.
  Term rank_of(Term key) const;
  /// The reverse. The ranks of zero and NaN are shared, and so do not tell the key's bits.
  Term key_of(Term rank) const;
  Term is_shared(Term rank) const;
  /// Whether one of `keys` is -0 or NaN. If none is, `key_of` gives them all back.
  Term loses_bits(std::span<const Term> keys) const;

  Entry entry(Term key, Term position) const;
  Entry at(Term position) const { return entry(writer_.load(keys_, position), position); }
  /// An entry that comes before no other.
  Entry last() const;

  Term rank(const Entry& entry) const;
  /// An `i32`.
  Term position(const Entry& entry) const;
  /// How many bytes a rank has; and one of those, from the least significant, as an `i64` that orders as the rank does.
  int digits() const { return size_of(keys_->type); }
  Term digit(const Entry& entry, Term which) const;

  /// The earlier, and the later.
  std::pair<Entry, Entry> ordered(const Entry& a, const Entry& b) const;

  EntryBuffer local(const std::string& name, Term length) const;
  Entry load(const EntryBuffer& buffer, const Operand& offset) const;
  void store(const EntryBuffer& buffer, const Operand& offset, const Entry& entry) const;

  EntryBuffer variable(const std::string& name, const Entry& entry) const;
  Entry read(const EntryBuffer& variable) const;
  void assign(const EntryBuffer& variable, const Entry& entry) const;

 private:
  /// The bits of `key`, extended to the type of a rank.
  Term bits_of(Term key) const;
  bool is_packed() const { return types_.size() == 1; }

  Writer& writer_;
  const Buffer* keys_;
  bool descending_;
  Type rank_type_;
  std::vector<Type> types_;
  int shift_ = 0;  ///< The bits below the rank in the first integer.
};

}  // namespace lanewise::ir::expand
