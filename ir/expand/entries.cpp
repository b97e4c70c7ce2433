#include "ir/expand/entries.h"

#include <algorithm>
#include <limits>

#include "ir/scalar.h"

namespace lanewise::ir::expand {
namespace {

std::int64_t greatest(Type type) { return std::numeric_limits<std::int64_t>::max() >> (64 - 8 * size_of(type)); }

Bits infinity(Type type) { return encode_float(type, std::numeric_limits<double>::infinity()); }

Type signed_twin(Type type) {
  return std::ranges::find_if(kTypes,
                              [&](const TypeInfo& row) { return is_signed(row.type) && row.size == size_of(type); })
      ->type;
}

}  // namespace

Entries::Entries(Writer& writer, const Buffer* keys, bool descending, std::int64_t max_count)
    : writer_(writer), keys_(keys), descending_(descending), rank_type_(digits() > 4 ? Type::I64 : Type::I32) {
  const int rank_bits = 8 * digits();
  if (rank_bits == 64) {
    types_ = {Type::I64, Type::I32};
    return;
  }
  const bool is_narrow = rank_bits < 32 && max_count <= std::int64_t{1} << (32 - rank_bits);
  types_ = {is_narrow ? Type::I32 : Type::I64};
  shift_ = (is_narrow ? 32 : 64) - rank_bits;
}

Term Entries::bits_of(Term key) const { return key.bits_as(signed_twin(key.type())).to(rank_type_); }

Term Entries::rank_of(Term key) const {
  const Type type = keys_->type;
  const std::int64_t most = greatest(type);
  Term rank = bits_of(key);
  if (is_unsigned(type)) rank = rank ^ (-most - 1);
  if (is_real(type)) {
    // Sign and magnitude become two's complement, which has one zero. Whatever is past infinity is a NaN.
    const Term magnitude = rank & most;
    rank = select(magnitude > infinity(type), most, select(rank < 0, -magnitude, magnitude));
  }
  return writer_.let("rank", descending_ ? ~rank : rank);
}

Term Entries::key_of(Term rank) const {
  const Type type = keys_->type;
  const std::int64_t sign = -greatest(type) - 1;
  Term bits = descending_ ? ~rank : rank;
  if (is_unsigned(type)) bits = bits ^ sign;
  if (is_real(type)) bits = select(bits < 0, -bits | sign, bits);
  return bits.to(signed_twin(type)).bits_as(type);
}

Term Entries::is_shared(Term rank) const {
  const Term ascending = descending_ ? ~rank : rank;
  return equal(ascending, 0) | equal(ascending, greatest(keys_->type));
}

Term Entries::loses_bits(std::span<const Term> keys) const {
  const std::int64_t most = greatest(keys_->type);
  Term least_bits = bits_of(keys[0]);
  Term magnitude = least_bits & most;
  for (const Term& key : keys.subspan(1)) {
    least_bits = min(least_bits, bits_of(key));
    magnitude = max(magnitude, bits_of(key) & most);
  }
  return equal(least_bits, -most - 1) | (magnitude > infinity(keys_->type));
}

Entry Entries::entry(Term key, Term position) const {
  const Term rank = rank_of(key);
  if (!is_packed()) return {rank, position.to(Type::I32)};
  return {writer_.let("entry", (rank.to(types_[0]) << shift_) | position.to(types_[0]))};
}

Entry Entries::last() const {
  Entry entry;
  for (const Type type : types_) entry.push_back(writer_.integer(greatest(type), type));
  return entry;
}

Term Entries::rank(const Entry& entry) const { return (entry[0] >> shift_).to(rank_type_); }

Term Entries::position(const Entry& entry) const {
  const Term low = entry.back().to(Type::I32);
  return low & (entry.back().type() == Type::I32 && is_packed() ? (1 << shift_) - 1 : greatest(Type::I32));
}

Term Entries::digit(const Entry& entry, Term which) const {
  const Term sign = select(equal(which, digits() - 1), 128, 0);
  return ((entry[0].to(Type::I64) >> (which * 8 + shift_)) ^ sign) & 255;
}

std::pair<Entry, Entry> Entries::ordered(const Entry& a, const Entry& b) const {
  if (is_packed()) return {{writer_.let("low", min(a[0], b[0]))}, {writer_.let("high", max(a[0], b[0]))}};
  const Term stays = writer_.let("stays", (a[0] < b[0]) | (equal(a[0], b[0]) & (a[1] < b[1])));
  return {{writer_.let("low", min(a[0], b[0])), writer_.let("low", select(stays, a[1], b[1]))},
          {writer_.let("high", max(a[0], b[0])), writer_.let("high", select(stays, b[1], a[1]))}};
}

EntryBuffer Entries::local(const std::string& name, Term length) const {
  EntryBuffer buffer;
  for (const Type type : types_) buffer.push_back(writer_.local(name, type, length));
  return buffer;
}

Entry Entries::load(const EntryBuffer& buffer, const Operand& offset) const {
  Entry entry;
  for (const Buffer* part : buffer) entry.push_back(writer_.load(part, offset));
  return entry;
}

void Entries::store(const EntryBuffer& buffer, const Operand& offset, const Entry& entry) const {
  for (std::size_t part = 0; part < buffer.size(); ++part) writer_.store(buffer[part], offset, entry[part]);
}

EntryBuffer Entries::variable(const std::string& name, const Entry& entry) const {
  EntryBuffer variable;
  for (const Term& part : entry) variable.push_back(writer_.variable(name, part));
  return variable;
}

Entry Entries::read(const EntryBuffer& variable) const {
  Entry entry;
  for (const Buffer* part : variable) entry.push_back(writer_.read(part));
  return entry;
}

void Entries::assign(const EntryBuffer& variable, const Entry& entry) const {
  for (std::size_t part = 0; part < variable.size(); ++part) writer_.assign(variable[part], entry[part]);
}

}  // namespace lanewise::ir::expand
