// A search takes the same steps for every value, so that each lane can hold one:
//
//   p = search_left(x, 0, 4, v)    =>    a = select(x[1] < v, 2, 0)
//                                        b = select(x[a] < v, a + 1, a)
//                                        p = select(x[b] < v, b + 1, b)

#include "ir/expand/search.h"

#include <limits>

#include "ir/expand/writer.h"
#include "ir/suggest.h"

namespace lanewise::ir::expand {
namespace {

/// So many first steps choose among elements that all lanes load alike, which costs less than a gather.
constexpr int kStepsWithoutGather = 5;

class Search {
 public:
  Search(Writer& writer, const Buffer* buffer, Term first, Term value, bool right)
      : writer_(writer),
        buffer_(buffer),
        first_(first),
        value_(writer.let("value", comparable(value))),
        right_(right) {}

  Term unrolled(std::int64_t count) {
    Term passed = writer_.integer(0, Type::I32);
    std::vector<Term> turns;
    std::vector<std::int64_t> steps;
    // The result is one of `choices` numbers from `passed` on.
    for (std::int64_t choices = count + 1; choices > 1; choices -= steps.back()) {
      const std::int64_t step = choices / 2;
      const Term element =
          steps.size() < kStepsWithoutGather ? chosen(turns, steps, step - 1) : at(passed.to(Type::I64) + (step - 1));
      turns.push_back(writer_.let("is_before", is_before(element)));
      steps.push_back(step);
      passed = writer_.let("passed", passed + turns.back().to(Type::I32) * step);
    }
    return passed.to(Type::I64);
  }

  Term looped(Term count, Type type) {
    const Buffer* passed = writer_.variable("passed", writer_.integer(0, type));
    writer_.ordered_loop("step", bit_width(count), [&](Term round) {
      const Term step = writer_.let("length", ((count >> round) + 1) >> 1);
      const Term before = writer_.read(passed);
      const Term after = writer_.let("next", before + step.to(type));
      writer_.assign(passed, select(is_before(at((after - 1).to(Type::I64))), after, before));
    });
    return writer_.read(passed).to(Type::I64);
  }

 private:
  static Term comparable(Term value) { return is_half(value.type()) ? value.to(Type::F32) : value; }

  Term at(Term position) { return comparable(writer_.load(buffer_, first_ + position)); }

  /// The element `position` after where these steps have led.
  Term chosen(std::span<const Term> turns, std::span<const std::int64_t> steps, std::int64_t position) {
    if (turns.empty()) return at(writer_.integer(position));
    const Term near = chosen(turns.subspan(1), steps.subspan(1), position);
    return select(turns[0], chosen(turns.subspan(1), steps.subspan(1), position + steps[0]), near);
  }

  Term is_before(Term element) const {
    if (!is_float(element.type())) return right_ ? element <= value_ : element < value_;
    if (right_) return (element <= value_) | value_.apply(Op::IsNan);
    return ~((element >= value_) | element.apply(Op::IsNan));
  }

  Writer& writer_;
  const Buffer* buffer_;
  Term first_;
  Term value_;
  bool right_;
};

}  // namespace

Expr search(Draft& draft, const Buffer* buffer, const Operand& first, const std::optional<Operand>& count, Expr value,
            bool right) {
  Writer writer(draft, "search_");
  const Term length = writer.length(buffer);
  const Term start = writer.argument(first, "a search's first offset");
  const Term span = count ? writer.argument(*count, "a search's count") : length;
  Search search(writer, buffer, start, writer.term(value), right);
  if (count) {
    writer.check((start >= 0) & (span >= 0) & (span <= length - start),
                 "the range of a search is negative, or outside " + quoted(buffer->name));
  }
  constexpr std::int64_t kMaxNarrow = std::numeric_limits<std::int32_t>::max();
  if (const auto known = span.constant(); known && *known <= kMaxNarrow)
    return search.unrolled(std::max<std::int64_t>(*known, 0)).expr();
  return search.looped(span, is_true((length <= kMaxNarrow).expr()) ? Type::I32 : Type::I64).expr();
}

}  // namespace lanewise::ir::expand
