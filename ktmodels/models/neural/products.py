"""A few rows times a matrix, inside a compiled loop.

A recurrence multiplies by the same matrix at every step. BLAS rearranges it on each call, which for a few rows
takes longer than the product. Here it is rearranged once, into panels whose sums fit the CPU's registers.
"""

from typing import Any

import numpy as np
from llvmlite import ir
from numba import njit, types
from numba.core import cgutils
from numba.extending import intrinsic
from torch import Tensor, nn

COLUMNS = 32  # of a panel


def panels_of(matrix: Tensor) -> np.ndarray:
    """(..., depth, columns) -> (..., panels, depth, COLUMNS), padded with zeros."""
    if spare := -matrix.shape[-1] % COLUMNS:
        matrix = nn.functional.pad(matrix, (0, spare))
    return matrix.detach().unflatten(-1, (-1, COLUMNS)).transpose(-3, -2).contiguous().numpy()


@njit
def room_for_product(rows: int, panels: np.ndarray) -> np.ndarray:
    return np.empty((rows, len(panels) * COLUMNS), np.float32)


@njit
def multiply(left: np.ndarray, rows: int, panels: np.ndarray, product: np.ndarray) -> None:
    """product[:rows] = left[:rows] @ matrix. Fewer than four rows at a time would leave the CPU waiting."""
    for panel in range(len(panels)):
        row = 0
        while rows - row > 6:
            _tile(4, left, row, panels, panel, product)
            row += 4
        if rows - row == 6:
            _tile(6, left, row, panels, panel, product)
        elif rows - row == 5:
            _tile(5, left, row, panels, panel, product)
        elif rows - row == 4:
            _tile(4, left, row, panels, panel, product)
        elif rows - row == 3:
            _tile(3, left, row, panels, panel, product)
        elif rows - row == 2:
            _tile(2, left, row, panels, panel, product)
        else:
            _tile(1, left, row, panels, panel, product)


def _type_tile(_: Any, height: Any, left: Any, row: Any, panels: Any, panel: Any, product: Any) -> Any:
    """`height` rows times one panel, in LLVM's vectors, which suit any CPU. Plain numba keeps such sums in memory."""
    assert left.dtype == types.float32  # In any layout, since its values are read one by one.
    return types.void(
        height, left, types.intp, types.float32[:, :, ::1], types.intp, types.float32[:, ::1]
    ), _emit_tile


_tile: Any = intrinsic(prefer_literal=True)(_type_tile)


def _emit_tile(context: Any, code: ir.IRBuilder, signature: Any, given: list[ir.Value]) -> None:
    vector, lane = ir.VectorType(ir.FloatType(), COLUMNS), ir.IntType(32)
    height, row, panel, zero = signature.args[0].literal_value, given[2], given[4], given[2].type(0)
    left, panels, product = 1, 3, 5

    def array(argument: int) -> Any:
        return context.make_array(signature.args[argument])(context, code, given[argument])

    def address(argument: int, *indices: ir.Value) -> ir.Value:
        return cgutils.get_item_pointer(context, code, signature.args[argument], array(argument), indices)

    rows = [code.add(row, row.type(offset)) for offset in range(height)]
    sums = [cgutils.alloca_once_value(code, vector([0.0] * COLUMNS)) for _ in rows]
    with cgutils.for_range(code, code.extract_value(array(panels).shape, 1)) as depth:
        weights = code.load(
            code.bitcast(address(panels, panel, depth.index, zero), vector.as_pointer()), align=4
        )
        for each, total in zip(rows, sums, strict=True):
            first = code.insert_element(
                vector(ir.Undefined), code.load(address(left, each, depth.index)), lane(0)
            )
            factor = code.shuffle_vector(first, first, ir.VectorType(lane, COLUMNS)([0] * COLUMNS))
            term = code.fmul(factor, weights, flags=["contract"])
            code.store(code.fadd(code.load(total), term, flags=["contract"]), total)
    column = code.mul(panel, panel.type(COLUMNS))
    for each, total in zip(rows, sums, strict=True):
        code.store(
            code.load(total), code.bitcast(address(product, each, column), vector.as_pointer()), align=4
        )
