#include "ir/text/name_subterms.h"

#include <algorithm>
#include <deque>
#include <limits>
#include <unordered_map>
#include <unordered_set>
#include <utility>

#include "ir/post_order.h"
#include "ir/typing.h"

namespace lanewise::ir::text {
namespace {

// In operations. Whatever is smaller than the first is repeated, and whatever is larger than the second is named.
constexpr std::size_t kWorthSharing = 3;
constexpr std::size_t kLargest = 16;

class Namer {
 public:
  Kernel run(const Kernel& kernel) {
    Kernel result{.name = kernel.name, .context = context_, .location = kernel.location};
    for (const Param& param : kernel.params) {
      result.params.push_back({.variable = param.variable != nullptr ? rebind(param.variable) : nullptr});
    }
    for (std::size_t position = 0; position < kernel.params.size(); ++position) {
      if (const Buffer* buffer = kernel.params[position].buffer) result.params[position].buffer = redeclare(buffer);
    }
    location_ = &kernel.location;
    result.body = copy_block(kernel.body).first;
    return result;
  }

  bool named_any() const { return named_any_; }

 private:
  struct Traits {
    bool fails = false;    ///< It, or some operand, can fail.
    bool changes = false;  ///< A store can change its value.
  };
  struct Alias {
    Expr variable;
    std::size_t epoch;
  };
  /// How often each node is an operand, among those that are written before or within one statement.
  using Uses = std::unordered_map<Expr, int>;

  Expr rebind(Expr variable) {
    const Expr copy = context_->variable(variable->name, variable->type, variable->role);
    copy->is_ordered = variable->is_ordered;
    return variables_[variable] = copy;
  }

  const Buffer* redeclare(const Buffer* buffer) {
    Buffer copy = *buffer;
    for (Expr& extent : copy.extents) extent = copy_tree(extent);
    return buffers_[buffer] = context_->buffer(std::move(copy));
  }

  Expr copy_tree(Expr expr) {
    std::vector<Expr> operands;
    for (Expr operand : expr->operands()) operands.push_back(copy_tree(operand));
    return operands.empty() ? copy_finished(expr) : copy_node(expr, operands);
  }

  /// The statements, and the value at their end.
  std::pair<Block, Expr> copy_block(const Block& block, Expr value = nullptr) {
    Block outer = std::exchange(out_, {});
    const Location* outer_location = location_;
    const std::size_t outer_aliases = aliased_.size();
    for (const Stmt& stmt : block) {
      location_ = &stmt.location;
      std::visit([&](const auto& node) { copy(node); }, stmt.node);
    }
    location_ = outer_location;
    if (value != nullptr) value = lower({value})[0];
    for (; aliased_.size() > outer_aliases; aliased_.pop_back()) aliases_.erase(aliased_.back());
    return {std::exchange(out_, std::move(outer)), value};
  }

  template <class Kind>
  void emit(Kind statement) {
    out_.push_back({std::move(statement), *location_});
  }

  void copy(const Let& let) {
    const std::size_t before = out_.size();
    const Expr value = lower({let.value})[0];
    const If* branch = out_.size() > before ? out_.back().as<If>() : nullptr;
    if (branch == nullptr || branch->result != value) return emit(Let{rebind(let.variable), value});
    value->name = let.variable->name;
    variables_[let.variable] = value;
  }

  void copy(const Store& store) {
    const std::vector<Expr> parts = lower({store.offset, store.value});
    emit(Store{buffers_.at(store.buffer), parts[0], parts[1], store.adds});
    ++epoch_;
  }

  void copy(const Check& check) {
    const std::vector<Expr> parts = lower({check.condition, check.value, check.limit});
    emit(Check{parts[0], check.kind, check.subject, parts[1], parts[2]});
  }

  void copy(const Local& local) { emit(Local{redeclare(local.buffer)}); }

  void copy(const Release& release) { emit(Release{{buffers_.at(release.buffer)}}); }

  void copy(const For& loop) {
    const std::vector<Expr> bounds = lower({loop.begin, loop.end});
    const Expr variable = rebind(loop.variable);
    ++epoch_;
    emit(For{variable, bounds[0], bounds[1], copy_block(loop.body).first});
  }

  void copy(const Break& exit) { emit(Break{lower({exit.condition})[0]}); }

  void copy(Scan scan) {
    scan.values = lower(scan.values);
    for (Expr& identity : scan.identities) identity = copy_finished(identity);
    // The combination sees no name from outside, and leaves none.
    Block outer = std::exchange(out_, {});
    auto outer_aliases = std::exchange(aliases_, {});
    const std::size_t aliased = aliased_.size();
    auto& [earlier, later, steps, results] = scan.combination;
    for (std::vector<Expr>* tuple : {&earlier, &later}) {
      for (Expr& operand : *tuple) operand = rebind(operand);
    }
    for (const Let& step : std::exchange(steps, {})) copy(step);
    results = lower(results);
    for (const Stmt& step : std::exchange(out_, std::move(outer))) steps.push_back(*step.as<Let>());
    aliases_ = std::move(outer_aliases);
    aliased_.resize(aliased);
    for (Expr& result : scan.results) result = rebind(result);
    emit(std::move(scan));
  }

  void copy(const If& branch) {
    if (branch.result != nullptr && branch.then_body.empty() && branch.else_body.empty()) {
      // The parser will make an expression of it.
      const Node node{.op = Op::If,
                      .type = branch.result->type,
                      .arity = 3,
                      .id = std::numeric_limits<std::uint32_t>::max(),
                      .slots = {branch.condition, branch.then_value, branch.else_value}};
      return copy(Let{branch.result, &stand_ins_.emplace_back(node)});
    }
    const Expr condition = lower({branch.condition})[0];
    auto [then_body, then_value] = copy_block(branch.then_body, branch.then_value);
    auto [else_body, else_value] = copy_block(branch.else_body, branch.else_value);
    const Expr result = branch.result != nullptr ? rebind(branch.result) : nullptr;
    emit(If{condition, std::move(then_body), std::move(else_body), result, then_value, else_value});
  }

  void copy(const Fold& fold) {
    std::vector<Reduction> reductions = fold.reductions;
    for (Reduction& reduction : reductions) {
      for (Expr& result : reduction.results) result = rebind(result);
    }
    Block body = copy_block(fold.body).first;
    if (!reductions.empty()) return emit(Fold{std::move(reductions), std::move(body)});
    std::ranges::move(body, std::back_inserter(out_));
  }

  void copy(const Accumulate& accumulate) {
    emit(Accumulate{copy_finished(accumulate.target), lower(accumulate.operands)});
  }

  /// The expressions of one statement (any may be null), after emitting the `Let`s that they need.
  std::vector<Expr> lower(std::vector<Expr> roots) {
    const Uses uses = count_uses(roots);
    std::vector<std::pair<Expr, int>> order(uses.begin(), uses.end());
    std::ranges::sort(order, {}, [](const auto& entry) { return entry.first->id; });
    std::unordered_map<Expr, Expr> copies;
    const auto copy_of = [&](Expr node) { return copies.contains(node) ? copies.at(node) : copy_finished(node); };
    for (const auto& [node, count] : order) {
      std::vector<Expr> operands;
      for (Expr operand : eager_operands(node)) operands.push_back(copy_of(operand));
      Expr result = node->op == Op::If ? copy_if(node, operands[0]) : copy_node(node, operands);
      const std::size_t weight = weights_[result];
      const bool is_root = count == 1 && std::ranges::count(roots, node) > 0;
      if ((count > 1 && weight >= kWorthSharing) || (weight > kLargest && !is_root)) {
        const Expr variable = new_alias(node);
        emit(Let{variable, std::exchange(result, variable)});
      }
      copies[node] = result;
    }
    for (Expr& root : roots) root = root != nullptr ? copy_of(root) : nullptr;
    return roots;
  }

  static std::span<const Expr> eager_operands(Expr node) {
    return node->operands().first(node->op == Op::If ? 1 : node->arity);
  }

  /// Counts what the roots are sure to evaluate. What several lazy sides share is included, without a use, if
  /// evaluating it early can do no harm; otherwise a chain of such nodes would double at every link.
  Uses count_uses(std::span<const Expr> roots) {
    Uses uses;
    std::vector<Expr> pending;
    const auto reach = [&](Expr node, int count) {
      if (node == nullptr || is_finished(node)) return;
      const auto [entry, is_new] = uses.emplace(node, 0);
      entry->second += count;
      if (is_new) pending.push_back(node);
    };
    for (Expr root : roots) reach(root, 1);

    std::unordered_set<Expr> in_earlier_side;
    while (!pending.empty()) {
      const Expr node = pending.back();
      pending.pop_back();
      for (Expr operand : eager_operands(node)) reach(operand, 1);
      if (node->op != Op::If) continue;
      const std::vector<Expr> then_nodes = collect(node->operand(1), eager_operands);
      const std::unordered_set<Expr> in_then(then_nodes.begin(), then_nodes.end());
      for (Expr shared : collect(node->operand(2), eager_operands)) {
        if (in_then.contains(shared)) reach(shared, 0);
      }
      for (Expr side : node->operands().last(2)) {
        const auto unseen = [&](Expr part) {
          return part->operands().first(in_earlier_side.contains(part) ? 0 : part->arity);
        };
        for (Expr part : collect(side, unseen)) {
          if (!in_earlier_side.insert(part).second && !traits(part).fails) reach(part, 0);
        }
      }
    }
    return uses;
  }

  /// In an order that is the same on every run.
  template <class Operands>
  std::vector<Expr> collect(Expr root, Operands operands_of) {
    std::vector<Expr> found;
    std::unordered_set<Expr> seen;
    const auto add = [&](Expr node) {
      if (!is_finished(node) && seen.insert(node).second) found.push_back(node);
    };
    add(root);
    for (std::size_t next = 0; next < found.size();) std::ranges::for_each(operands_of(found[next++]), add);
    return found;
  }

  Expr copy_if(Expr node, Expr condition) {
    auto [then_body, then_value] = copy_block({}, node->operand(1));
    auto [else_body, else_value] = copy_block({}, node->operand(2));
    if (then_body.empty() && else_body.empty()) return copy_node(node, std::array{condition, then_value, else_value});
    const Expr result = new_alias(node);
    emit(If{condition, std::move(then_body), std::move(else_body), result, then_value, else_value});
    return result;
  }

  Expr copy_node(Expr node, std::span<const Expr> operands) {
    const bool converts = node->op == Op::Cast || node->op == Op::Bitcast;
    if (converts && node->type == operands[0]->type) return operands[0];
    const Expr result = node->op == Op::Load ? context_->load(buffers_.at(node->buffer), operands[0])
                                             : context_->rebuild(node, operands);
    if (result->line == 0) result->line = node->line;
    // An unusual NaN is printed as the bitcast of a constant, and must weigh the same when it is read back.
    const bool is_word =
        node->op == Op::Load ? node->buffer->is_variable : node->op == Op::Bitcast && operands[0]->op == Op::Constant;
    std::size_t weight = is_word ? 0 : 1;
    for (Expr operand : operands) weight += weights_[operand];
    weights_[result] = weight;
    return result;
  }

  /// Whether it is a leaf, or has a name that still holds.
  bool is_finished(Expr node) {
    const auto found = aliases_.find(node);
    return node->arity == 0 || (found != aliases_.end() && (found->second.epoch == epoch_ || !traits(node).changes));
  }

  Expr copy_finished(Expr node) {
    if (node->op == Op::Constant) return context_->constant(node->type, node->bits);
    if (node->op != Op::Variable) return aliases_.at(node).variable;
    // A kernel that fails verification is printed too, to see why.
    return variables_.contains(node) ? variables_.at(node) : rebind(node);
  }

  Expr new_alias(Expr node) {
    const Expr variable = context_->variable(node->name.empty() ? "t" : node->name, node->type, Role::Value);
    aliases_[node] = {variable, epoch_};
    aliased_.push_back(node);
    named_any_ = true;
    return variable;
  }

  Traits traits(Expr root) {
    const auto describe = [&](Expr node) {
      Traits own{can_fail(node), node->op == Op::Load && node->buffer->kind != BufferKind::In};
      for (Expr operand : node->operands()) {
        own = {own.fails || traits_.at(operand).fails, own.changes || traits_.at(operand).changes};
      }
      traits_[node] = own;
    };
    post_order(root, [&](Expr node) { return traits_.contains(node); }, describe);
    return traits_.at(root);
  }

  std::shared_ptr<Context> context_ = std::make_shared<Context>();
  Block out_;
  const Location* location_ = nullptr;
  std::size_t epoch_ = 0;  ///< Moves on wherever memory may have changed.
  bool named_any_ = false;
  std::deque<Node> stand_ins_;

  // Keyed by what is in the old kernel.
  std::unordered_map<Expr, Expr> variables_;
  std::unordered_map<const Buffer*, const Buffer*> buffers_;
  std::unordered_map<Expr, Traits> traits_;
  std::unordered_map<Expr, Alias> aliases_;
  std::vector<Expr> aliased_;  ///< The keys of `aliases_`, oldest first.

  std::unordered_map<Expr, std::size_t> weights_;  ///< Of new expressions.
};

}  // namespace

Kernel name_subterms(const Kernel& kernel) {
  // A name can make two subterms alike that were not, and then those are shared.
  for (Kernel result{};;) {
    Namer namer;
    result = namer.run(result.context != nullptr ? result : kernel);
    if (!namer.named_any()) return result;
  }
}

}  // namespace lanewise::ir::text
