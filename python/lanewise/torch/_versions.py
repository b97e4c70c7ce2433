"""The PyTorch versions that the backend supports."""

from lanewise._errors import UsageError

SUPPORTED = ("2.14", "2.15", "2.16")


def require_supported(version: str) -> None:
    if ".".join(version.split(".")[:2]) not in SUPPORTED:
        raise UsageError(
            f"the lanewise backend supports PyTorch {', '.join(SUPPORTED)}, but {version} is installed; "
            f"install one with: pip install 'torch=={SUPPORTED[-1]}.*'"
        )
