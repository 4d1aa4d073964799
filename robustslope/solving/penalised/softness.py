"""The one-dimensional search for the softness at which a loss is itself."""

import numpy as np


class SoftnessSearch:
    """Steps towards what each face asks for, with a reach that shortens at every turn.

    Attributes:
        value: The current softness.
    """

    def __init__(self, value: float, reach: float) -> None:
        self.value, self._reach, self._direction = value, reach, 0.0

    def step_towards(self, wanted: float) -> None:
        direction = np.sign(wanted - self.value)
        if direction * self._direction < 0:
            self._reach **= 0.5
        self._direction = direction or self._direction
        self.value = min(max(wanted, self.value / self._reach), self.value * self._reach)
