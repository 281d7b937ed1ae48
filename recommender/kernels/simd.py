"""The inner loop of sparse × dense products: a weighted sum of a dense matrix's rows, over a fixed number of columns.

numba keeps such a sum in memory. As one LLVM vector it stays in registers, on any processor. Each column is summed in
the same order at every vector width, so a score does not depend on the size of its batch.
"""

from collections.abc import Callable
from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic


def build_weighted_sum(lanes: int) -> Callable[..., None]:
    """Return a numba intrinsic `(indices, values, start, stop, dense, column, out)` that is equivalent to:

    out[:lanes] = sum(values[e] * dense[indices[e], column : column + lanes] for e in range(start, stop) if values[e])
    """
    vector_type = ir.VectorType(ir.FloatType(), lanes)

    def generate_code(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        indices, values, dense, out = (
            context.make_array(signature.args[index])(context, builder, arguments[index]) for index in (0, 1, 4, 6)
        )
        start, stop, column = arguments[2], arguments[3], arguments[5]
        column_count = builder.extract_value(dense.shape, 1)
        multiply_add = cgutils.get_or_insert_function(
            builder.module, ir.FunctionType(vector_type, [vector_type] * 3), f"llvm.fmuladd.v{lanes}f32"
        )
        broadcast_mask = ir.Constant(ir.VectorType(ir.IntType(32), lanes), None)
        total = cgutils.alloca_once_value(builder, vector_type(None))
        with cgutils.for_range(builder, stop, start=start) as loop:
            value = builder.load(builder.gep(values.data, [loop.index]))
            with builder.if_then(builder.fcmp_unordered("!=", value, value.type(0)), likely=True):
                row = builder.sext(builder.load(builder.gep(indices.data, [loop.index])), column_count.type)
                address = builder.gep(dense.data, [builder.add(builder.mul(row, column_count), column)])
                row_values = builder.load(builder.bitcast(address, vector_type.as_pointer()), align=4)
                weight = builder.insert_element(vector_type(None), value, ir.IntType(32)(0))
                weights = builder.shuffle_vector(weight, weight, broadcast_mask)
                builder.store(builder.call(multiply_add, [weights, row_values, builder.load(total)]), total)
        builder.store(builder.load(total), builder.bitcast(out.data, vector_type.as_pointer()), align=4)
        return context.get_dummy_value()

    @intrinsic
    def sum_rows(_: Any, indices: Any, values: Any, start: Any, stop: Any, dense: Any, column: Any, out: Any) -> Any:
        if (indices.dtype, values.dtype, dense.dtype, dense.layout) != (types.int32, types.float32, types.float32, "C"):
            return None
        return types.void(indices, values, types.intp, types.intp, dense, types.intp, out), generate_code

    return sum_rows


sum_rows_64, sum_rows_16, sum_rows_1 = build_weighted_sum(64), build_weighted_sum(16), build_weighted_sum(1)
