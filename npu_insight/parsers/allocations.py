"""Blocks of memory, from a log of allocations and releases."""

import numpy as np

from npu_insight.arrays.types import Ints, Keys, Mask


def pair_requests(owner: Keys, address: Keys, time: Ints, allocates: Mask) -> tuple[Ints, Ints]:
    """Each block's allocation and its release, or -1; in order of time, but with the unreleased blocks last.

    A release belongs to the allocation just before it that has its owner and address.
    """
    order = np.lexsort((time, address, owner))
    owner, address, allocates = owner[order], address[order], allocates[order]
    is_last = np.ones(len(order), bool)
    is_last[:-1] = (owner[1:] != owner[:-1]) | (address[1:] != address[:-1])
    rows = np.flatnonzero(allocates & (is_last | np.roll(~allocates, -1)))
    rows = rows[np.lexsort((time[order[rows]], is_last[rows]))]
    return order[rows], np.where(is_last[rows], -1, np.roll(order, -1)[rows])
