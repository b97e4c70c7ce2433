// The function around a kernel's body: its parameters, and the tests at its entry.

#include "vectorize/vectorize.h"

#include "ir/analysis/lengths.h"
#include "ir/printer.h"
#include "vectorize/passes.h"
#include "vectorize/vectorizer.h"

namespace lanewise::vectorize {

Function vectorize(const ir::Kernel& kernel, const heuristics::Plan& plan, const heuristics::Settings& settings,
                   ir::Facts& facts, Report& report) {
  Function function;
  Vectorizer(function, facts, plan, settings, report).lower_kernel(kernel);
  insert_prefetches(function, plan);
  inline_values(function);
  name_values(function);
  return function;
}

Vectorizer::Vectorizer(Function& function, ir::Facts& facts, const heuristics::Plan& plan,
                       const heuristics::Settings& settings, Report& report)
    : function_(function),
      make_(function),
      facts_(facts),
      context_(facts.context()),
      plan_(plan),
      settings_(settings),
      target_(describe_target(settings)),
      report_(report) {}

void Vectorizer::lower_kernel(const ir::Kernel& kernel) {
  function_.name = kernel.name;
  function_.target = target_.name;
  function_.line = kernel.location.line;
  for_each_stmt(kernel.body, [&](const ir::Stmt& stmt) {
    if (const auto* release = stmt.as<ir::Release>()) released_.insert(release->buffer);
  });

  const Scopes::Origin origin(scopes_, kernel.location.line);
  function_.preamble = in_scope(ScopeKind::Function, [&] {
    bind_parameters(kernel);
    if (!facts_.assumptions().guards().empty()) scopes_.add({Comment{"This version has constants for these sizes."}});
    decline_unless(facts_.assumptions().guards());
    check_sizes(kernel);
    // Lowering the body adds assumptions, which are tested ahead of it.
    function_.body = in_scope(ScopeKind::Function, [&] {
      const ir::Facts::Scope scope(facts_);
      open_pool_for(kernel.body);
      lower_block(kernel.body);
    });
    test_assumptions();
  });
}

void Vectorizer::bind_parameters(const ir::Kernel& kernel) {
  for (const ir::Param& param : kernel.params) {
    if (param.buffer != nullptr) {
      const Storage storage = param.buffer->kind == ir::BufferKind::In ? Storage::Input : Storage::Output;
      function_.params.push_back({.buffer = declare_buffer(*param.buffer, storage)});
    } else {
      Value variable = scopes_.declare(make_.variable(param.name(), {param.type()}), 0);
      scopes_.bind(param.variable, Form::Scalar, variable);
      function_.params.push_back({.variable = variable});
    }
  }
}

void Vectorizer::check_sizes(const ir::Kernel& kernel) {
  max_size_ = define("max_size", make_.index(ir::kMaxSize));
  std::vector<ir::Check> checks;
  for (const ir::Param& param : kernel.params) {
    if (param.buffer != nullptr || param.variable->role != ir::Role::Size) continue;
    ir::Expr is_usable =
        context_.make(ir::Op::And, {context_.make(ir::Op::Ge, {param.variable, context_.integer(0)}),
                                    context_.make(ir::Op::Le, {param.variable, context_.integer(ir::kMaxSize)})});
    checks.push_back({is_usable, ir::CheckKind::Size, param.name(), param.variable});
  }
  for (const ir::Param& param : kernel.params) {
    if (param.buffer != nullptr) std::ranges::move(length_checks(facts_, *param.buffer), std::back_inserter(checks));
  }
  reporting_ = false;
  // Of two buffers with one shape, only the first can fail.
  std::unordered_set<ir::Expr> tested;
  for (const ir::Check& check : checks) {
    if (tested.insert(check.condition).second) lower(check, kernel.location);
  }
  reporting_ = true;
}

void Vectorizer::test_assumptions() {
  const std::vector<ir::Expr> conditions = facts_.assumptions().conditions(context_);
  if (!conditions.empty()) scopes_.add({Comment{"This version assumes usual sizes. Others get one that checks more."}});
  // Testing an assumption must not rest on one.
  facts_.assumptions().forbid_more();
  decline_unless(conditions);
}

void Vectorizer::decline_unless(const std::vector<ir::Expr>& conditions) {
  for (ir::Expr condition : conditions) {
    report_.assumptions.push_back(ir::print(condition));
    // In a scope of its own it shares no value with the next, and so stays one expression.
    scopes_.add_all(in_scope(ScopeKind::Function, [&] {
      Value is_false = make_.apply(ir::Op::Not, {scalar(condition)});
      scopes_.add({If{is_false, {scopes_.located({Decline{}})}}});
    }));
  }
}

}  // namespace lanewise::vectorize
