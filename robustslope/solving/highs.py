"""The one way to run HiGHS, which leaves the process as it found it.

HiGHS keeps one scheduler per calling thread, sized by the first run and never resized. Each run
here has a thread of its own that ends before `run` returns. So the caller's scheduler is neither
used nor made, no worker is left for a forked child to wait on, and Python is free to hear Ctrl-C.
"""

import threading
from typing import Any

import highspy

POLL_SECONDS = 0.1  # on Windows a wait without a timeout does not hear Ctrl-C


def new_highs(**options: Any) -> highspy.Highs:
    """A silent, serial instance with these options, to be run by `run_highs` only."""
    highs = highspy.Highs()
    for option, value in {"output_flag": False, "threads": 1, **options}.items():
        highs.setOptionValue(option, value)
    highs.HandleUserInterrupt = True
    return highs


def run_highs(highs: highspy.Highs, seconds: float) -> highspy.HighsModelStatus:
    """Solve the model that `highs` holds, for at most `seconds`.

    An exception in the waiting thread, such as Ctrl-C, stops HiGHS at its next callback and is
    then raised. The instance cannot be used after that.
    """
    # HiGHS's clock runs on from one model to the next.
    highs.setOptionValue("time_limit", highs.getRunTime() + max(seconds, 0.0))
    finished, errors = threading.Event(), []

    def work() -> None:
        try:
            highs.run()
        except Exception as error:
            errors.append(error)
        finally:
            highspy.Highs.resetGlobalScheduler(True)  # this thread's own
            finished.set()

    worker = threading.Thread(target=work, name="HiGHS")
    try:
        worker.start()
        while not finished.wait(POLL_SECONDS):
            pass
    except BaseException:
        highs.cancelSolve()
        raise
    finally:
        if worker.is_alive():
            worker.join()
    if errors:
        raise errors[0]
    return highs.getModelStatus()
