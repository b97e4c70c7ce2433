import os

import pytest


@pytest.fixture(scope="session", autouse=True)
def private_caches(tmp_path_factory):
    """Starts from empty caches, and leaves the user's alone."""
    folder = tmp_path_factory.mktemp("caches")
    os.environ["LANEWISE_CACHE_DIR"] = str(folder / "lanewise")
    os.environ["TORCHINDUCTOR_CACHE_DIR"] = str(folder / "inductor")
    os.environ.pop("LANEWISE_DUMP_DIR", None)
    # Inductor is stricter where this is set, as it is in users' own test runs.
    os.environ["CI"] = "true"
