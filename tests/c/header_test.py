"""Reads the declarations of lanewise.h, and holds them and the library to the convention at the top of that header."""

# ruff: noqa: PT009 (CTest runs this, with the standard library alone)

import ctypes
import os
import re
import unittest
from dataclasses import dataclass
from pathlib import Path

HEADER = (Path(__file__).parents[2] / "api/include/lanewise.h").read_text()
CANNOT_FAIL = {"lw_version", "lw_last_error", "lw_last_error_line", "lw_last_error_column"}
# These fill the arrays that their arguments point to.
RUN_A_KERNEL = {"lw_run", "lw_call", "lw_program_run"}
MAY_BE_NULL = {("const char*", "file_name"), ("const char*", "message"), ("const lw_options*", "options")}
MAY_BE_NULL |= {("const lw_thread_pool*", "pool"), ("const lw_tune_options*", "tune_options")}
MAY_BE_NULL |= {("const lw_progress*", "progress")}
OK, USAGE_ERROR, SOURCE_ERROR = 0, 3, 4
F32, FORMAT_HEADER = 11, 4


@dataclass
class Parameter:
    type: str
    name: str
    role: str = "input"  # Or "buffer", which is filled; "result"; or "subject", a handle that is changed.


@dataclass
class Function:
    returns: str
    name: str
    parameters: list


def code_of(header):
    return re.sub(r'//.*|^#.*|extern "C" {', "", header, flags=re.M)


def functions_of(header):
    code = code_of(header)
    handles = set(re.findall(r"typedef struct (\w+) \1;", code))
    functions = []
    for statement in re.sub(r"{[^}]*}", "", code).split(";"):
        if "(" not in statement or statement.split()[0] == "typedef":
            continue
        returns, name, inside = re.fullmatch(r"(.+?) ?(\w+)\((.*)\)", " ".join(statement.split())).groups()
        parameters = [Parameter(*each.rsplit(" ", 1)) for each in inside.split(", ") if each != "void"]
        for parameter, following in zip(parameters, [*parameters[1:], None], strict=False):
            parameter.role = role_of(parameter, following, handles)
        functions.append(Function(returns, name, parameters))
    return functions


def role_of(parameter, following, handles):
    if not parameter.type.endswith("*"):
        return "input"
    target = parameter.type[:-1]
    if target.endswith("const") or (target.startswith("const ") and not target.endswith("*")):
        return "input"
    if target in handles:
        return "subject"
    return "buffer" if target == "void" or (following and following.name == "capacity") else "result"


def violations_of(function):
    roles = [parameter.role for parameter in function.parameters]
    if function.name.endswith("_free"):
        if (function.returns, roles) != ("void", ["subject"]):
            yield "frees one handle and returns nothing"
    elif function.name not in CANNOT_FAIL and function.returns != "lw_status":
        yield "must return a status"
    if "result" in roles and set(roles[roles.index("result") :]) != {"result"}:
        yield "returned values come last"
    if "buffer" in roles[1:] or (function.name in RUN_A_KERNEL and function.parameters[0].name != "arguments"):
        yield "a buffer that is filled comes first"


def violations(header):
    code, functions = code_of(header), functions_of(header)
    found = [f"{function.name}: {problem}" for function in functions for problem in violations_of(function)]
    names = [function.name for function in functions] + re.findall(r"(?:typedef [\w ]+|}) \(?\*?(\w+)[;)]", code)
    names += re.findall(r"(\w+)(?: = \d+)?\s*(?:,|$)", ",".join(re.findall(r"enum[\w ]*{([^}]*)}", code)))
    found += [f"{name}: has no prefix" for name in names if not name.startswith(("lw_", "LW_"))]
    handles = re.findall(r"typedef struct (\w+) \1;", code)
    return found + [f"{handle}: cannot be freed" for handle in handles if handle + "_free" not in names]


class Declarations(unittest.TestCase):
    def test_follow_the_convention(self):
        self.assertEqual(violations(HEADER), [])

    def test_those_of_programs_follow_it_too(self):
        header = (Path(__file__).parents[2] / "api/include/lanewise/program.h").read_text()
        self.assertEqual(violations(HEADER + header), [])

    def test_are_all_read(self):
        self.assertEqual({f.name for f in functions_of(HEADER)}, set(re.findall(r"\b(lw_\w+)\(", code_of(HEADER))))

    def test_planted_violations_are_found(self):
        planted = {
            "lw_status lw_f(lw_kernel** kernel, const char* source);": "lw_f: returned values come last",
            "lw_status lw_f(const char** name,\n const lw_kernel* kernel);": "lw_f: returned values come last",
            "lw_status lw_f(lw_builder* builder, lw_value* sum, lw_value a);": "lw_f: returned values come last",
            "lw_status lw_f(int n, char* text, size_t capacity);": "lw_f: a buffer that is filled comes first",
            "lw_status lw_f(const lw_text* text, void* bytes);": "lw_f: a buffer that is filled comes first",
            "lw_kernel* lw_f(const char* source);": "lw_f: must return a status",
            "int lw_f_free(lw_text* text);": "lw_f_free: frees one handle and returns nothing",
            "lw_status compile(void);": "compile: has no prefix",
            "typedef int32_t mode;": "mode: has no prefix",
            "enum { LW_A, FAST };": "FAST: has no prefix",
            "typedef struct lw_thing lw_thing;": "lw_thing: cannot be freed",
        }
        for declaration, violation in planted.items():
            self.assertEqual(violations(HEADER + ";" + declaration), [violation])


class Array(ctypes.Structure):
    _fields_ = tuple((name, ctypes.c_int64) for name in ("data", "type", "shape", "rank", "read_only"))


class Library(unittest.TestCase):
    """Calls every function with one wrong argument among plausible ones."""

    library = ctypes.CDLL(os.environ["LANEWISE_LIBRARY"])
    library.lw_last_error.restype = ctypes.c_char_p
    enumerations = re.findall(r"typedef int32_t (\w+);", HEADER)
    functions = tuple(function for function in functions_of(HEADER) if function.returns == "lw_status")
    source = b"kernel k(size n, out y: f32[n]) { for i < n { y[i] = 1.0 } }"
    pattern = b"\x55" * 256

    def make(self, name, *arguments):
        made = ctypes.c_void_p()
        self.assertEqual(getattr(self.library, name)(*arguments, ctypes.byref(made)), OK, self.library.lw_last_error())
        return made

    def tuning(self, kernel):
        if not hasattr(self, "tuned"):
            arguments, how = self.make("lw_arguments_create"), self.make("lw_tune_options_create")
            y, length = (ctypes.c_float * 8)(), ctypes.c_int64(8)
            array = Array(data=ctypes.addressof(y), type=F32, shape=ctypes.addressof(length), rank=1)
            self.library.lw_arguments_set_array(arguments, b"y", ctypes.byref(array))
            self.library.lw_tune_options_set_budget(how, ctypes.c_double(0.01))
            self.tuned = self.make("lw_tune", kernel, arguments, None, how)
        return self.tuned

    def plausible(self, function):
        """New handles for each call, which may change them."""
        kernel, builder = self.make("lw_parse", self.source, None), self.make("lw_builder_create", b"k")
        size, zero = self.make("lw_build_size", builder, b"m"), ctypes.c_int64(0)
        one, arguments = ctypes.c_size_t(1), self.make("lw_arguments_create")
        self.library.lw_arguments_set_int(arguments, b"n", zero)

        def local():
            return self.make("lw_build_local", builder, b"t", F32, ctypes.byref(size), one)

        by_type = {
            "lw_kernel*": lambda: kernel,
            "lw_kernel**": lambda: ctypes.pointer(kernel),
            "lw_builder*": lambda: builder,
            "lw_value": lambda: size,
            "lw_value*": lambda: ctypes.pointer(size),
            "lw_buffer": local,
            "lw_buffer*": lambda: ctypes.pointer(local()),
            "lw_variable": lambda: self.make("lw_build_var", builder, b"v", size),
            "lw_options*": lambda: self.make("lw_options_create"),
            "lw_tune_options*": lambda: self.make("lw_tune_options_create"),
            "lw_arguments*": lambda: arguments,
            "lw_array*": lambda: ctypes.pointer(Array()),
            "lw_compiled*": lambda: self.make("lw_compile", kernel, None),
            "lw_text*": lambda: self.make("lw_kernel_text", kernel),
            "lw_tuning*": lambda: self.tuning(kernel),
            "lw_record*": lambda: self.make("lw_tuning_record", self.tuning(kernel)),
            "lw_thread_pool*": lambda: None,
            "void**": lambda: (ctypes.c_void_p * 2)(ctypes.addressof(zero), None),
            "char*": lambda: self.source,
            "char**": lambda: (ctypes.c_char_p * 1)(b"y"),
            "size_t": lambda: one,
            "double": lambda: ctypes.c_double(1),
            "lw_parameter_kind": lambda: 2,
            "lw_progress*": lambda: None,
        }
        self.kept_alive = zero
        return [
            ctypes.create_string_buffer(self.pattern)
            if parameter.role in ("result", "buffer")
            else by_type.get(re.sub(r"const | const", "", parameter.type), lambda: 1)()
            for parameter in function.parameters
        ]

    def wrong_values(self, parameter):
        if parameter.type in self.enumerations:
            return {-1: b"-1 is not a valid", 256: b"256 is not a valid"}
        if parameter.type in ("lw_value", "lw_buffer", "lw_variable"):
            return {None: b"does not come from this builder"}
        if parameter.type.endswith("*") and (parameter.type, parameter.name) not in MAY_BE_NULL:
            return {None: b"is null"}
        return {}

    def expect_refusal(self, function, position, wrong, message):
        arguments = self.plausible(function)
        arguments[position] = wrong
        status = getattr(self.library, function.name)(*arguments)
        self.assertIn(message, self.library.lw_last_error())
        self.assertEqual(status, SOURCE_ERROR if b"builder" in message else USAGE_ERROR)
        if status == USAGE_ERROR:
            self.assertTrue(self.library.lw_last_error().startswith(function.name.encode() + b": "))
        for parameter, argument in zip(function.parameters, arguments, strict=True):
            if parameter.role == "result" and argument is not None:
                self.assertEqual(argument.raw[:4], bytes(4), f"{parameter.name} is not cleared")
            if parameter.role == "buffer" and argument is not None:
                self.assertEqual(argument.value, self.pattern, f"{parameter.name} is changed")

    def test_refuses_each_wrong_argument(self):
        for function in self.functions:
            for position, parameter in enumerate(function.parameters):
                for wrong, message in self.wrong_values(parameter).items():
                    with self.subTest(function=function.name, parameter=parameter.name):
                        self.expect_refusal(function, position, wrong, message)

    def test_an_emitted_header_has_the_same_shared_types(self):
        """A program may include both, and sees whichever comes first."""

        def shared_by(header):
            blocks = re.findall(r"#define (LW_\w+_DEFINED)\n(.*?)#endif", header, re.S)
            return {guard: code_of(block).split() for guard, block in blocks}

        kernel, data, size = self.make("lw_parse", self.source, None), ctypes.c_char_p(), ctypes.c_size_t()
        text = self.make("lw_emit", ctypes.byref(kernel), ctypes.c_size_t(1), FORMAT_HEADER, None)
        self.library.lw_text_view(text, ctypes.byref(data), ctypes.byref(size))
        emitted = shared_by(data.value.decode())
        self.assertEqual(shared_by(HEADER), {g: emitted[g] for g in ("LW_STATUS_DEFINED", "LW_THREAD_POOL_DEFINED")})

    def test_frees_null(self):
        self.library.lw_can_run(-1, None)
        before = self.library.lw_last_error()
        for function in functions_of(HEADER):
            if function.name.endswith("_free"):
                getattr(self.library, function.name)(None)
        self.assertEqual(self.library.lw_last_error(), before)


if __name__ == "__main__":
    unittest.main()
