"""Rewrites a converted .tflite so that LiteRT has less to plan.

LiteRT prepares an op, and finds room for its result, whenever shapes change: here, for every text.
For a short sentence that costs as much as the network does.
"""

import copy

import numpy as np
from ai_edge_litert import schema_py_generated as schema

_Op = schema.BuiltinOperator
_BRANCHES = ("thenSubgraphIndex", "elseSubgraphIndex")
_LARGE_BRANCH = 30
"""In ops."""


def simplify(model: schema.ModelT) -> None:
    """Results stay the same."""
    for subgraph in model.subgraphs:
        _drop_whole_slices(model, subgraph)
    for subgraph in list(model.subgraphs):
        for operator in subgraph.operators or ():
            if isinstance(operator.builtinOptions, schema.IfOptionsT):
                _defer_large_branch(model, operator)


def _drop_whole_slices(model: schema.ModelT, subgraph: schema.SubGraphT) -> None:
    """The converter makes `x[:, None]` a reshape, followed by a slice that keeps everything."""
    same: dict[int, int] = {}
    kept = []
    for operator in subgraph.operators or ():
        operator.inputs = [same.get(index, index) for index in operator.inputs]
        result = operator.outputs[0]
        if _is_whole_slice(model, subgraph, operator) and result not in subgraph.outputs:
            same[result] = operator.inputs[0]
        else:
            kept.append(operator)
    subgraph.operators = kept


def _is_whole_slice(
    model: schema.ModelT, subgraph: schema.SubGraphT, operator: schema.OperatorT
) -> bool:
    masks = operator.builtinOptions
    if not isinstance(masks, schema.StridedSliceOptionsT):
        return False
    if masks.newAxisMask or masks.shrinkAxisMask or masks.ellipsisMask:
        return False
    strides = model.buffers[subgraph.tensors[operator.inputs[3]].buffer].data
    if strides is None or np.any((steps := strides.view(np.int32)) != 1):
        return False
    return bool(masks.beginMask == masks.endMask == (1 << len(steps)) - 1)


def _defer_large_branch(model: schema.ModelT, operator: schema.OperatorT) -> None:
    """LiteRT prepares both branches of an `IF`, each up to its first result of unknown size.

    So the large one moves into a second `IF`, behind a `WHERE` whose result nothing uses.
    """
    options = operator.builtinOptions
    branches = {name: model.subgraphs[getattr(options, name)] for name in _BRANCHES}
    name, large = max(branches.items(), key=lambda item: len(item[1].operators or ()))
    if len(large.operators or ()) < _LARGE_BRANCH:
        return
    # The condition becomes an input of both branches, for the second `IF` to read.
    operator.inputs = [*operator.inputs, operator.inputs[0]]
    for branch in branches.values():
        branch.inputs = [*branch.inputs, len(branch.tensors)][: len(operator.inputs) - 1]
        branch.tensors.append(schema.TensorT(shape=[], type=schema.TensorType.BOOL))

    tensors = [
        schema.TensorT(shape=x.shape, type=x.type, shapeSignature=x.shapeSignature)
        for x in (large.tensors[index] for index in (*large.inputs, *large.outputs))
    ]
    inputs, outputs = np.split(np.arange(len(tensors)), [len(large.inputs)])
    condition, flat, found = inputs[-1], len(tensors), len(tensors) + 1
    tensors.append(schema.TensorT(shape=[1], type=schema.TensorType.BOOL))
    tensors.append(schema.TensorT(shape=[1, 1], type=schema.TensorType.INT64))
    reshape = schema.OperatorT(_code(model, _Op.RESHAPE), [condition], [flat])
    reshape.builtinOptionsType = schema.BuiltinOptions.ReshapeOptions
    reshape.builtinOptions = schema.ReshapeOptionsT(newShape=[1])
    where = schema.OperatorT(_code(model, _Op.WHERE), [flat], [found])
    inner = copy.deepcopy(operator)
    inner.inputs, inner.outputs = [condition, *inputs], list(outputs)
    setattr(options, name, len(model.subgraphs))
    operators = [reshape, where, inner]
    model.subgraphs.append(schema.SubGraphT(tensors, list(inputs), list(outputs), operators))


def _code(model: schema.ModelT, builtin: int) -> int:
    """The text rules have both ops that are added here."""
    return [code.builtinCode for code in model.operatorCodes].index(builtin)
