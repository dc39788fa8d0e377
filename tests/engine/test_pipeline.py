"""Kernels give the same answers with and without Numba's memory manager."""

import numpy as np

from bnkit.engine.jit import Kernel, inner


@inner
def total(values):
    found = 0.0
    for k in range(len(values)):
        found += values[k]
    return found


@inner
def blank(size):
    return np.zeros(size)


@Kernel
def fill_totals(table, totals):
    for row in range(len(table)):
        totals[row] = total(table[row])


@Kernel
def new_totals(table):
    totals = blank(len(table))
    for row in range(len(table)):
        totals[row] = total(table[row])
    return totals


def test_one_inner_function_serves_kernels_that_make_arrays_and_kernels_that_do_not():
    table, totals = np.arange(12.0).reshape(3, 4), np.empty(3)
    fill_totals(table, totals)
    assert totals.tolist() == new_totals(table).tolist() == [6, 22, 38]
