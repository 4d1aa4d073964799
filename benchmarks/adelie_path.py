"""Time adelie's Lasso path at ever tighter tolerances. Usage: python adelie_path.py IN OUT"""

import sys
import time

import adelie
import numpy as np

with np.load(sys.argv[1]) as question:
    X, y, levels = np.asfortranarray(question["X"]), question["y"], question["levels"]
seconds, coefs = [], []
for tol in np.geomspace(1e-16, 1e-25, 10):
    runs = []
    while len(runs) < 3 and sum(runs) < 0.5:
        start = time.process_time()
        state = adelie.grpnet(
            X,
            adelie.glm.gaussian(y),
            lmda_path=levels,
            tol=tol,
            max_iters=10**8,
            intercept=False,
            early_exit=False,
            progress_bar=False,
        )
        runs.append(time.process_time() - start)
    seconds.append(min(runs))
    coefs.append(state.betas.toarray())
np.savez(sys.argv[2], seconds=seconds, coefs=coefs)
