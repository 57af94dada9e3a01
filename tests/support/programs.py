"""Programs that some tests need. Without one they are skipped, but in CI they fail."""

import os
import shutil

SKIP_REASON = "Some tests need "


def require(*names, install=None):
    """The path of the first of these programs that is on PATH. Call it from a test or a fixture."""
    return next(filter(None, map(shutil.which, names)), None) or missing(names[0], install)


def missing(name, install=None):
    """Skip the current test for want of a program, or fail it in CI."""
    import pytest  # The benchmarks import this module too.

    reason = f"{SKIP_REASON}{name}. To run them, put it on PATH: {install or f'apt-get install {name}'}"
    if os.environ.get("CI", "").lower() in ("true", "1"):
        pytest.fail(reason, pytrace=False)
    pytest.skip(reason)
