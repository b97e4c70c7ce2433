"""Makes a failing program smaller."""

import re
from dataclasses import replace

from random_programs.program import defined_by, names_in


def shrink(program, still_fails):
    """`still_fails` also gets programs that are not valid, and must be false for them."""
    tried = {program}
    while True:
        for candidate in _smaller(program):
            if candidate not in tried:
                tried.add(candidate)
                if candidate.outputs and still_fails(candidate):
                    program = candidate
                    break
        else:
            return program


def _smaller(program):
    """The steps that save the most compile time come first."""
    first_call = tuple(replace(x, shapes=x.shapes[:1]) for x in program.inputs)
    yield replace(program, dynamic=False, inputs=first_call)
    yield replace(program, backward=False)
    for i in range(len(program.lines) // 2, len(program.lines)):
        yield _without(program, range(i, len(program.lines)))
    for i in reversed(range(len(program.lines))):
        yield _without(program, [i])
    for i, line in enumerate(program.lines):
        yield from _bypassed(program, i)
        statements = line.split("; ")
        for k in range(len(statements)) if len(statements) > 1 else []:
            shorter = "; ".join(statements[:k] + statements[k + 1 :])
            yield replace(program, lines=(*program.lines[:i], shorter, *program.lines[i + 1 :]))
    for name in program.outputs:
        yield replace(program, outputs=tuple(other for other in program.outputs if other != name))
    yield replace(program, threads=1)
    yield replace(program, inputs=tuple(replace(x, layout="dense") for x in program.inputs))


def _without(program, numbers):
    """Drops these lines and those that need them. The variables that they read become outputs in their place."""
    lines, lost, read = [], set(), []
    for i, line in enumerate(program.lines):
        if i in numbers or lost.intersection(names_in(line)):
            lost.add(defined_by(line))
            read += [name for name in names_in(line) if name[0] == "v"]
        else:
            lines.append(line)
    outputs = [name for name in dict.fromkeys([*program.outputs, *read]) if name not in lost]
    return replace(program, lines=tuple(lines), outputs=tuple(outputs or ["x0"]))


def _bypassed(program, i):
    """Puts each of its operands in the place of the variable that line i defines."""
    name = defined_by(program.lines[i])
    for operand in names_in(program.lines[i])[1:] if name else []:
        lines = [re.sub(rf"\b{name}\b", operand, line) for line in program.lines[:i] + program.lines[i + 1 :]]
        outputs = dict.fromkeys(operand if output == name else output for output in program.outputs)
        yield replace(program, lines=tuple(lines), outputs=tuple(outputs))
