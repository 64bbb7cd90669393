"""Maturin's build backend, with wheels that carry a manylinux tag.

Under pip, maturin tags a wheel for the machine that built it alone, and no index takes such a wheel.
"""

import os

from maturin import *  # noqa: F403

_arguments = os.environ.get("MATURIN_PEP517_ARGS", "")
if "--compatibility" not in _arguments and "--manylinux" not in _arguments:
    os.environ["MATURIN_PEP517_ARGS"] = f"--compatibility pypi {_arguments}"
