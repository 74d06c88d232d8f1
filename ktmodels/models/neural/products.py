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

_COLUMNS = 32  # of a panel


def panels_of(matrix: Tensor) -> np.ndarray:
    """(depth, columns) -> (panels, depth, _COLUMNS), padded with zeros."""
    padded = nn.functional.pad(matrix.detach(), (0, -matrix.shape[1] % _COLUMNS))
    return padded.unflatten(1, (-1, _COLUMNS)).transpose(0, 1).contiguous().numpy()


@njit
def room_for_product(rows: int, panels: np.ndarray) -> np.ndarray:
    return np.empty((rows, len(panels) * _COLUMNS), np.float32)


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


@intrinsic(prefer_literal=True)
def _tile(_: Any, height: Any, left: Any, row: Any, panels: Any, panel: Any, product: Any) -> Any:
    """`height` rows times one panel, in LLVM's vectors, which suit any CPU. Plain numba keeps such sums in memory."""
    matrix = types.float32[:, ::1]
    return types.void(height, matrix, types.intp, types.float32[:, :, ::1], types.intp, matrix), _emit_tile


def _emit_tile(context: Any, code: ir.IRBuilder, signature: Any, given: list[ir.Value]) -> None:
    vector, lane = ir.VectorType(ir.FloatType(), _COLUMNS), ir.IntType(32)
    height, row, panel, zero = signature.args[0].literal_value, given[2], given[4], given[2].type(0)
    left, panels, product = (
        context.make_array(signature.args[at])(context, code, given[at]) for at in (1, 3, 5)
    )

    def address(array: Any, *indices: ir.Value) -> ir.Value:
        shape, strides = (cgutils.unpack_tuple(code, part) for part in (array.shape, array.strides))
        return cgutils.get_item_pointer2(context, code, array.data, shape, strides, "C", indices)

    rows = [code.add(row, row.type(offset)) for offset in range(height)]
    sums = [cgutils.alloca_once_value(code, vector([0.0] * _COLUMNS)) for _ in rows]
    with cgutils.for_range(code, code.extract_value(panels.shape, 1)) as depth:
        weights = code.load(
            code.bitcast(address(panels, panel, depth.index, zero), vector.as_pointer()), align=4
        )
        for each, total in zip(rows, sums, strict=True):
            first = code.insert_element(
                vector(ir.Undefined), code.load(address(left, each, depth.index)), lane(0)
            )
            factor = code.shuffle_vector(first, first, ir.VectorType(lane, _COLUMNS)([0] * _COLUMNS))
            term = code.fmul(factor, weights, flags=["contract"])
            code.store(code.fadd(code.load(total), term, flags=["contract"]), total)
    column = code.mul(panel, panel.type(_COLUMNS))
    for each, total in zip(rows, sums, strict=True):
        code.store(
            code.load(total), code.bitcast(address(product, each, column), vector.as_pointer()), align=4
        )
