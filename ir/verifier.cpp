#include "ir/verifier.h"

#include <unordered_map>
#include <utility>

#include "ir/error.h"
#include "ir/node_table.h"
#include "ir/post_order.h"
#include "ir/scan.h"
#include "ir/scopes.h"
#include "ir/suggest.h"
#include "ir/typing.h"

namespace lanewise::ir {
namespace {

class Verifier {
 public:
  explicit Verifier(const Kernel& kernel) : kernel_(kernel), location_(&kernel.location) {}

  void run() {
    try {
      verify_parameters();
      verify_block(kernel_.body);
    } catch (const Error& error) {
      throw SourceError(kernel_.name, *location_, error.what());
    }
  }

 private:
  void verify_parameters() {
    for (const Param& param : kernel_.params) {
      if ((param.variable == nullptr) == (param.buffer == nullptr))
        throw Error("a parameter is a variable or a buffer");
      if (param.variable == nullptr) continue;
      if (param.variable->role == Role::Size) {
        bind(param.variable, Role::Size, Type::I64, Origin::Sizes);
      } else {
        bind(param.variable, Role::Scalar, param.variable->type);
      }
    }
    for (const Param& param : kernel_.params) {
      if (param.buffer == nullptr) continue;
      if (param.buffer->kind == BufferKind::Local) throw Error("parameter " + quoted(param.name()) + " is 'local'");
      declare(param.buffer);
    }
    for (Expr assumption : kernel_.assumptions) use(assumption, Type::Bool, "an assumption");
  }

  void verify_block(const Block& block) {
    const Location* outer = location_;
    for (const Stmt& stmt : block) {
      location_ = &stmt.location;
      block_ = &block;
      std::visit([&](const auto& node) { verify_statement(node); }, stmt.node);
    }
    location_ = outer;
  }

  void verify_statement(const Let& let) { bind(let.variable, Role::Value, use(let.value)->type); }

  void verify_statement(const Store& store) {
    if (store.buffer == nullptr) throw Error("a store has no buffer");
    scopes_.require(store.buffer);
    use(store.offset);
    use(store.value);
    check_store(store);
    if (!store.buffer->is_variable) return;
    if (store.adds) throw Error("a 'var' takes no '+='");
    for (const For* loop : std::span(loops_).subspan(loops_around_variables_.at(store.buffer))) {
      if (!loop->variable->is_ordered) throw Error(quoted(store.buffer->name) + " is changed in an unordered loop");
    }
  }

  void verify_statement(const Break& exit) {
    if (loops_.empty() || &loops_.back()->body != block_ || !loops_.back()->variable->is_ordered)
      throw Error("'break' must stand directly in the body of an ordered loop");
    use(exit.condition, Type::Bool, "a condition");
  }

  void verify_statement(const Scan& scan) {
    if (loops_.empty()) throw Error("a scan needs a 'for' around it");
    for (Expr value : scan.values) use(value);
    check_scan(scan);
    if (scan.results.size() != scan.values.size()) throw Error("a scan has the wrong number of results");
    for (std::size_t position = 0; position < scan.values.size(); ++position)
      bind(scan.results[position], Role::Value, scan.values[position]->type);
  }

  void verify_statement(const Check& check) {
    use(check.condition, Type::Bool, "a condition");
    if (check.value != nullptr) use(check.value, Type::I64, "a check's value");
    if (check.limit != nullptr) use(check.limit, Type::I64, "a check's limit");
  }

  void verify_statement(const Local& local) {
    if (local.buffer == nullptr || local.buffer->kind != BufferKind::Local) throw Error("'local' needs a local buffer");
    declare(local.buffer);
    if (local.buffer->is_variable) loops_around_variables_[local.buffer] = loops_.size();
  }

  void verify_statement(const Release& release) {
    if (release.buffer == nullptr) throw Error("'release' needs a local buffer");
    scopes_.release(release.buffer);
  }

  void verify_statement(const For& loop) {
    use(loop.begin, Type::I64, "a loop bound");
    use(loop.end, Type::I64, "a loop bound");
    scopes_.open();
    bind(loop.variable, Role::Loop, Type::I64);
    loops_.push_back(&loop);
    verify_block(loop.body);
    loops_.pop_back();
    scopes_.close();
  }

  void verify_statement(const If& branch) {
    use(branch.condition, Type::Bool, "a condition");
    for (const auto& [body, value] :
         {std::pair(&branch.then_body, branch.then_value), std::pair(&branch.else_body, branch.else_value)}) {
      scopes_.open();
      verify_block(*body);
      if (branch.result != nullptr) use(value);
      scopes_.close();
    }
    if (branch.result == nullptr) return;
    check_sides(branch.then_value, branch.else_value);
    bind(branch.result, Role::Value, branch.then_value->type);
  }

  void verify_statement(const Fold& fold) {
    for (const Reduction& reduction : fold.reductions) {
      if (reduction.results.empty() || reduction.results[0] == nullptr) throw Error("a reduction has no result");
      if (!open_reductions_.emplace(reduction.results[0], reduction.kind).second) {
        throw Error("reduction " + quoted(reduction.results[0]->name) + " is started twice");
      }
    }
    scopes_.open();
    verify_block(fold.body);
    scopes_.close();
    for (const auto& [kind, results] : fold.reductions) {
      open_reductions_.erase(results[0]);
      const std::vector<Type> types = result_types(kind, results[0]->type);
      if (types.size() != results.size()) throw Error(quoted(name_of(kind)) + " has the wrong number of results");
      for (std::size_t position = 0; position < types.size(); ++position) {
        bind(results[position], Role::Value, types[position]);
      }
    }
  }

  void verify_statement(const Accumulate& accumulate) {
    const auto found = open_reductions_.find(accumulate.target);
    if (found == open_reductions_.end()) throw Error("a reduction is fed outside its fold");
    for (Expr operand : accumulate.operands) use(operand);
    check_reduced(found->second, accumulate.target->type, accumulate.operands);
  }

  void bind(Expr variable, Role role, Type type, Origin origin = Origin::Data) {
    if (variable == nullptr || variable->op != Op::Variable) throw Error("only a variable can be bound");
    if (variable->role != role) throw Error(quoted(variable->name) + " has the wrong role for what binds it");
    if (variable->type != type) check_type(variable, type, quoted(variable->name));
    check(variable);
    scopes_.bind(variable, origin);
  }

  void declare(const Buffer* buffer) {
    if (buffer->extents.empty()) throw Error("buffer " + quoted(buffer->name) + " has no extent");
    for (Expr extent : buffer->extents) {
      use(extent, Type::I64, "an extent");
      if (scopes_.require(extent) != Origin::Sizes) {
        throw Error("the extents of " + quoted(buffer->name) + " may use sizes only");
      }
    }
    scopes_.declare(buffer);
  }

  Expr use(Expr expr) {
    if (expr == nullptr) throw Error("an expression is missing");
    post_order(expr, [&](Expr node) { return checked_[node] == node; }, [&](Expr node) { check(node); });
    scopes_.require(expr);
    return expr;
  }

  void use(Expr expr, Type type, std::string_view role) { check_type(use(expr), type, role); }

  void check(Expr node) {
    check_node(node);
    const Expr namesake = std::exchange(checked_[node], node);
    if (namesake != nullptr && namesake != node) throw Error("expressions of two kernels are mixed");
  }

  const Kernel& kernel_;
  const Location* location_;
  const Block* block_ = nullptr;  ///< That holds the present statement.
  std::vector<const For*> loops_;
  std::unordered_map<const Buffer*, std::size_t> loops_around_variables_;
  Scopes scopes_;
  NodeTable<Expr> checked_;
  std::unordered_map<Expr, ReduceKind> open_reductions_;
};

}  // namespace

void verify(const Kernel& kernel) { Verifier(kernel).run(); }

}  // namespace lanewise::ir
