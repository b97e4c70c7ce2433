import copy
import json
import multiprocessing
import pickle
from concurrent.futures import ProcessPoolExecutor

import lanewise
import numpy as np
import pytest

TEXT = """
kernel other(out y: f32[1]) { y[0] = 0.0 }
kernel look_up(size n, in ids: i64[n], in table: f32[4], out y: f32[n]) {
  for i < n { y[i] = table[ids[i]] }
}
"""
# As version 1 wrote it. Every later release must load it.
VERSION_1 = (
    b"ccopy_reg\n_reconstructor\n(clanewise._kernel\nKernel\nc__builtin__\nobject\nNtR(dVversion\nI1\n"
    b"sVtext\nVkernel k(out y: f32[1]) { y[0] = 3.0 }\nsVkernel\nVk\nsVoptions\n(dVtarget\nVnative\nsVthreads\nI0\n"
    b"sVvectorize\nVauto\nsVnon_contiguous_limit\nNsVnon_contiguous_share\nNsVbounds\nVchecked\nsVdeterministic\nI00\n"
    b"sVcontract\nI00\nsVcache\nI01\nsVdisable\n(lssVplan\n"
    b'V{"format": "lanewise tuning record", "version": 1, "kernels": []}\nsb.'
)


def arguments(*ids):
    return np.array(ids), np.array([5, 6, 7, 8], "f4"), np.zeros(len(ids), "f4")


def look_up(kernel, *ids):
    given = arguments(*ids)
    kernel(*given)
    return given[-1].tolist()


def pickled(value):
    return pickle.loads(pickle.dumps(value))


@pytest.mark.parametrize("duplicate", [copy.copy, copy.deepcopy, pickled])
def test_a_duplicate_has_the_same_code_and_lines(duplicate):
    kernel = lanewise.compile(TEXT, kernel="look_up", target="sse4.2", vectorize="never", disable=["split_for_threads"])
    twin = duplicate(kernel)
    assert look_up(twin, 3, 0) == [8, 5]
    assert twin.cpp == kernel.cpp != lanewise.compile(TEXT, kernel="look_up").cpp
    with pytest.raises(lanewise.RunError, match="line 4"):
        look_up(twin, 9)


def test_a_plan_outlives_its_file(tmp_path):
    path = tmp_path / "plans.json"
    tuning = lanewise.compile(TEXT, kernel="look_up").tune(*arguments(1, 2), budget=0, record=path)
    record = json.loads(path.read_text())
    record["kernels"][0]["plan"] = {"nests": [{"loops": "i", "lanes": 32}]}
    path.write_text(json.dumps(record))
    planned = lanewise.compile(TEXT, kernel="look_up", plan=path)
    path.unlink()
    assert "32 lanes from the tuning record" in pickled(planned).cpp
    twin = pickled(tuning)
    assert (twin.kernel.is_tuned, twin.default_ns) == (True, tuning.default_ns)


def test_kernels_and_errors_reach_a_spawned_process():
    kernel = lanewise.compile(TEXT, kernel="look_up")
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
        assert pool.submit(look_up, kernel, 2).result() == [7]
        assert isinstance(pool.submit(look_up, kernel, 9).exception(), lanewise.RunError)
        error = pool.submit(lanewise.compile, "kernel k(out y: f32[1]) {\n  y[0] = nothing\n}").exception()
    assert (type(error), error.line, error.column) == (lanewise.SourceError, 2, 10)
    assert "nothing" in str(error)


def test_the_first_version_loads_and_a_later_one_is_refused():
    y = np.zeros(1, "f4")
    pickle.loads(VERSION_1)(y)
    assert y[0] == 3
    with pytest.raises(lanewise.UsageError, match="has version 2"):
        pickle.loads(VERSION_1.replace(b"version\nI1", b"version\nI2"))
