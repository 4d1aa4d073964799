"""How each estimator of another package maps to a builder and back."""

from robustslope.validation.peers.python import PYTHON_PEERS
from robustslope.validation.peers.r import R_PEERS

PEERS = PYTHON_PEERS | R_PEERS
