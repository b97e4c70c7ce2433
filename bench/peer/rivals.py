#!/usr/bin/env python3
"""Time lanewise beside every way that a user has of running a PyTorch module on a CPU, after checking the results.

    rivals.py [--workloads FILE] [--family F] [--ours lanewise] [--against inductor,eager] [--threads 1] [NAME ...]

A speed-up is the median, over interleaved rounds, of the time of the fastest rival over that of one of `--ours`.
`frozen` contestants may treat the weights as constants, as ONNX Runtime and OpenVINO do.
A rival that cannot run a workload, or gets it wrong, is left out and named; if one of ours does so, the run fails.
"""

import contextlib
import copy
import functools
import io
import logging
import os
import sys
import tempfile
import warnings
from pathlib import Path

import timing
import torch
import torch._inductor.config
from pytorch import as_tuple, own_copy, require_vectorized_inductor, set_up
from registry import chosen, parser_for
from tables import RIVALS

# ONNX Runtime and OpenVINO report their use to a server unless told not to.
os.environ["ORT_DISABLE_TELEMETRY"] = "1"
sys.modules["openvino_telemetry"] = None


def compiled(backend, **settings):
    def prepare(module, arguments, dynamic, folder):
        def call(*given):
            return module(*given)

        function = torch.compile(own_copy(call), backend=backend, dynamic=dynamic)
        run = with_gradients(function, module, arguments)
        with torch._inductor.config.patch(settings):
            run()
        return run

    return prepare


def with_gradients(function, module, arguments):
    """A module in training mode gives a loss; a step then returns the loss and every gradient."""
    if not module.training:
        return lambda: function(*arguments)
    parameters = list(module.parameters())

    def step():
        with torch.enable_grad():
            loss = function(*arguments)
            return loss.detach(), torch.cat([g.flatten()[:256] for g in torch.autograd.grad(loss, parameters)])

    return step


def as_onnx(module, arguments, folder):
    if module.training:
        raise NotImplementedError("inference only")
    path = folder / "module.onnx"
    if not path.exists():
        with contextlib.redirect_stdout(io.StringIO()):
            torch.onnx.export(module, tuple(arguments), path, dynamo=True)
    return str(path)


def onnxruntime(module, arguments, dynamic, folder):
    import onnxruntime

    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads, options.log_severity_level = torch.get_num_threads(), 4
    options.add_session_config_entry("session.force_spinning_stop", "1")  # or it slows the next contestant
    session = onnxruntime.InferenceSession(as_onnx(module, arguments, folder), options)
    feed = {given.name: x.numpy() for given, x in zip(session.get_inputs(), arguments, strict=True)}
    return lambda: tuple(session.run(None, feed))


def openvino(module, arguments, dynamic, folder):
    import openvino

    # Left alone, it computes in bfloat16 where the CPU can.
    settings = {"INFERENCE_PRECISION_HINT": "f32", "INFERENCE_NUM_THREADS": torch.get_num_threads(), "NUM_STREAMS": 1}
    settings |= {"ENABLE_CPU_PINNING": False, "DYNAMIC_QUANTIZATION_GROUP_SIZE": 0}
    model = openvino.Core().compile_model(as_onnx(module, arguments, folder), "CPU", settings)
    request, feed = model.create_infer_request(), [x.numpy() for x in arguments]
    return lambda: request.infer(feed, share_inputs=True, share_outputs=True).to_tuple()


def exported(module, arguments, dynamic, folder):
    import lanewise.torch

    lanewise.torch.export(module, tuple(arguments), folder / "lanewise")
    program = lanewise.load(folder / "lanewise", threads=torch.get_num_threads())
    feed = [x if x.dtype == torch.bfloat16 else x.numpy() for x in arguments]
    return lambda: program(*feed)


CONTESTANTS = {
    "eager": lambda module, arguments, *_: with_gradients(module, module, arguments),
    "inductor": compiled("inductor"),
    "inductor-frozen": compiled("inductor", freezing=True),
    "inductor-tuned": compiled("inductor", freezing=True, max_autotune=True),
    "onnxruntime": onnxruntime,
    "openvino": openvino,
    "lanewise": compiled("lanewise"),
    "lanewise-frozen": compiled("lanewise", freezing=True),
    "lanewise-exported": exported,
}


def check(results, expected):
    """Floats are judged by the norm of the error, since sums may be taken in any order; integers must be equal."""
    for result, right in zip(as_tuple(results), as_tuple(expected), strict=True):
        result = torch.from_dlpack(result)
        if not right.is_floating_point():
            torch.testing.assert_close(result, right)
            continue
        error = (result.double() - right.double()).norm() / right.double().norm()
        bound = {2: 3e-2, 4: 1e-4, 8: 1e-10}[right.element_size()]
        assert result.shape == right.shape
        assert error <= bound, f"the relative error is {error:.1e}"


def measure(build, ours, against, options, folder):
    torch.manual_seed(0)
    torch.compiler.reset()
    module, arguments = build()
    expected = with_gradients(module, module, arguments)()
    runs, first_call = {}, {}
    for name in (*against, *ours):
        try:
            prepare = functools.partial(CONTESTANTS[name], copy.deepcopy(module), arguments, options.dynamic, folder)
            run, first_call[name] = timing.timed(prepare)
            check(run(), expected)
            runs[name] = run
        except Exception as error:
            if name in ours:
                raise
            print(f"[no {name}: {' '.join(str(error).split())[:100]}]")
    return {"rounds": timing.interleaved(runs, options.rounds, rewarms=True), "first_call_s": first_call}


def main():
    parser = parser_for(__doc__, "networks.py", rounds=9)
    parser.add_argument("--ours", default="lanewise", help="some of " + ", ".join(CONTESTANTS))
    parser.add_argument("--against", default="inductor,eager", help="others of those, or `all` but inductor-tuned")
    parser.add_argument("--dynamic", action="store_true", help="compile for symbolic sizes, under torch.compile")
    parser.add_argument("--threads", type=int, default=1)
    options = parser.parse_args()
    ours, against = options.ours.split(","), RIVALS if options.against == "all" else options.against.split(",")
    if unknown := {*ours, *against} - CONTESTANTS.keys():
        parser.error(f"there is no contestant '{min(unknown)}'")

    warnings.simplefilter("ignore")
    logging.getLogger("torch.onnx").setLevel(logging.ERROR)
    set_up(options.threads)
    require_vectorized_inductor()
    rows = []
    for name, (family, build) in chosen(parser, options).items():
        with tempfile.TemporaryDirectory() as folder:
            rows.append({"name": name, "family": family, **measure(build, ours, against, options, Path(folder))})
        rounds = rows[-1]["rounds"]
        speedups = " ".join(f"{timing.speedup(rounds, each, against):6.2f}x" for each in ours)
        print(f"{name:24} {speedups} over {timing.fastest(rounds, against)}   {timing.describe(rounds)}", flush=True)
    timing.save(rows, options.json)
    for each in ours:
        timing.print_means(rows, each, against, prefix=f"{each}, ")


if __name__ == "__main__":
    main()
