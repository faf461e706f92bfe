"""Finds the event that belongs to a kernel. Exports round their tables and their traces apart."""

import numpy as np

from npu_insight.arrays.grouping import row_pairs
from npu_insight.arrays.types import Array

TOLERANCE_NS = 500


def nearest(times: Array, names: Array, wanted_times: Array, wanted_names: Array) -> Array:
    """For each wanted time and name, the row with that name whose time is nearest, within the tolerance; or -1."""
    order = np.argsort(times, kind="stable")
    times, names = times[order], names[order]
    first, stop = times.searchsorted(wanted_times - TOLERANCE_NS), times.searchsorted(wanted_times + TOLERANCE_NS + 1)
    wanted, row = row_pairs(first, stop)
    alike = names[row] == wanted_names[wanted]
    wanted, row = wanted[alike], row[alike]
    best_first = np.lexsort((np.abs(times[row] - wanted_times[wanted]), wanted))
    wanted, best = np.unique(wanted[best_first], return_index=True)
    found = np.full(len(wanted_times), -1, np.int64)
    found[wanted] = order[row[best_first[best]]]
    return found
