import os

import numpy as np
import pytest
from hypothesis import settings

# The peers see only small problems here, which run faster than they compile.
os.environ.setdefault("NUMBA_DISABLE_JIT", "1")

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=40, database=None)
settings.load_profile("seeded")


@pytest.fixture
def rng():
    return np.random.default_rng(0)
