#include "ir/transform/labels.h"

#include <fmt/core.h>

#include <unordered_map>

#include "ir/analysis/walk.h"
#include "ir/transform/rewrite.h"

namespace lanewise::ir {
namespace {

std::string_view take_part(std::string_view& label) {
  const std::string_view part = label.substr(0, label.find('.'));
  label.remove_prefix(std::min(label.size(), part.size() + 1));
  return part;
}

void for_each_loop(const Block& block, const std::function<void(const For&)>& visit) {
  for_each_stmt(block, [&](const Stmt& stmt) {
    if (const auto* loop = stmt.as<For>()) visit(*loop);
  });
}

/// Gives the loops that share a label the numbers from 1.
class Numbering {
 public:
  explicit Numbering(const Block& block) {
    for_each_loop(block, [&](const For& loop) { ++counts_[label_of(loop)].total; });
  }

  std::string next(const std::string& label) {
    Count& count = counts_[label];
    return count.total > 1 ? fmt::format("{}.{}", label, ++count.given) : label;
  }

 private:
  struct Count {
    int total = 0;
    int given = 0;
  };
  std::unordered_map<std::string, Count> counts_;
};

}  // namespace

bool names(std::string_view reference, std::string_view label) {
  std::string_view wanted = take_part(reference);
  while (!label.empty()) {
    const std::string_view part = take_part(label);
    if (part == wanted) {
      wanted = take_part(reference);
    } else if (!as_number(part) || as_number(wanted)) {
      return false;
    }
  }
  return wanted.empty();
}

std::vector<const For*> loops_named(const Block& block, std::string_view reference) {
  std::vector<const For*> exact;
  std::vector<const For*> copies;
  for_each_loop(block, [&](const For& loop) {
    if (names(reference, label_of(loop))) (label_of(loop) == reference ? exact : copies).push_back(&loop);
  });
  return exact.empty() ? copies : exact;
}

void Labels::start(const Block& body) {
  for_each_loop(body,
                [&](const For& loop) { taken_.insert(loop.variable->label = schedule_name(loop.variable->name)); });
  Numbering numbering(body);
  for_each_loop(body, [&](const For& loop) { taken_.insert(loop.variable->label = numbering.next(label_of(loop))); });
}

Expr Labels::derive(Context& context, Expr origin, std::string_view role) {
  Expr variable = context.variable(fmt::format("{}_{}", origin->name, role), Type::I64, Role::Loop);
  variable->is_ordered = origin->is_ordered;
  variable->label =
      take(fmt::format("{}.{}", origin->label.empty() ? schedule_name(origin->name) : origin->label, role));
  return variable;
}

void Labels::settle(Context& context, Block& block) {
  Numbering numbering(block);
  const std::function<void(Block&)> visit = [&](Block& statements) {
    for (Stmt& stmt : statements) {
      if (auto* loop = stmt.as<For>()) {
        const std::string& old = label_of(*loop);
        const std::string label = old.empty() ? take(schedule_name(loop->variable->name)) : numbering.next(old);
        if (label != old) {
          // The old variable may also belong to another copy, or to the block that a trial started from.
          Expr variable = variable_like(context, loop->variable);
          variable->label = label;
          loop->body = Substitution(context).replace(loop->variable, variable)(loop->body);
          loop->variable = variable;
        }
      }
      for (Block* inner : blocks_of(stmt)) visit(*inner);
    }
  };
  visit(block);
}

std::vector<std::string> Labels::give_back(std::size_t mark) {
  std::vector<std::string> labels(order_.begin() + static_cast<std::ptrdiff_t>(mark), order_.end());
  order_.resize(mark);
  for (const std::string& label : labels) taken_.erase(label);
  return labels;
}

void Labels::take_again(const std::vector<std::string>& labels) {
  for (const std::string& label : labels) take(label);
}

std::string Labels::take(const std::string& requested) {
  std::string label = requested;
  for (int number = 2; !taken_.insert(label).second; ++number) label = fmt::format("{}_{}", requested, number);
  return order_.emplace_back(std::move(label));
}

}  // namespace lanewise::ir
