"""An SVM at each node of a tree, and the whole as one ONNX graph."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import onnx
from sklearn.metrics.pairwise import rbf_kernel
from sklearn.svm import SVC

from shoalwatch_agent.arrays import Floats
from shoalwatch_training.species.tree import REJECTED, Examples, Node, Step, balancing_weights

_COST = 10.0
_GAMMA = 1.0  # Of the RBF kernel, shared out among a node's features.
_SHARPNESS = 4.0  # From an SVM's decision to a logit.
_NEVER = -1e4  # The logit of a branch that a node lacks.
_NO_BRANCH = -1
_LEAST_CHANCE = 1e-30  # So that every species has a finite logit.

# A fish goes down every branch, by that branch's probability, so one graph serves for a batch. The nodes share their
# support vectors, and each sees its own features through its row of `gammas`.
_GRAPH = """
<ir_version: 8, opset_import: ["" : 17]>
tree (float[batch, features] raw) => (float[batch, species] logits) {
    centred = Sub(raw, mean)
    x = Div(centred, deviation)
    each = Unsqueeze(x, second_axis)
    scaled = Mul(each, gammas)
    across = MatMul(scaled, twice_support)
    squared = Mul(scaled, each)
    own = ReduceSum(squared, third_axis)
    nearness = Sub(across, own)
    exponent = Sub(nearness, support_norms)
    kernel = Exp(exponent)
    by_node = Transpose<perm = [1, 0, 2]>(kernel)
    sums = MatMul(by_node, duals)
    by_fish = Transpose<perm = [1, 0, 2]>(sums)
    decisions = Add(by_fish, intercepts)
    branches = LogSoftmax<axis = 2>(decisions)
    flattened = Flatten(branches)
    routes = MatMul(flattened, steps)
    chances = Exp(routes)
    totals = MatMul(chances, arrivals)
    floored = Max(totals, least)
    logits = Log(floored)
}
"""


def _fit(node: Node, examples: Examples, gammas: Floats, width: int) -> tuple[Floats, Floats]:
    """Each branch against the rest: a column of dual coefficients over all the examples, and an intercept."""
    branch_of = {species: branch for branch, members in enumerate(node.branches) for species in members}
    for_the_rest = branch_of.get(REJECTED, _NO_BRANCH)
    targets = np.array([branch_of.get(species, for_the_rest) for species in examples.species.tolist()])
    rows = np.flatnonzero(targets != _NO_BRANCH)
    kernel = rbf_kernel(examples.features[rows] * np.sqrt(gammas), gamma=1).astype(float)
    weights = balancing_weights(examples)[rows]
    duals = np.zeros((len(targets), width))
    intercepts = np.full(width, _NEVER)
    for branch in range(len(node.branches)):
        members = targets[rows] == branch
        if members.any() and not members.all():
            machine = SVC(C=_COST, kernel="precomputed").fit(kernel, members, weights)
            duals[rows[machine.support_], branch] = machine.dual_coef_[0]
            intercepts[branch] = machine.intercept_[0]
    return _SHARPNESS * duals, _SHARPNESS * intercepts


class _Route(NamedTuple):
    species: int
    path: list[Step]


def _routes(nodes: Sequence[Node]) -> list[_Route]:
    """Every way to a species: straight down to a leaf that names it, or by any leaf's rejection to the flat node."""
    flat_routes = [_Route(species, [Step(0, branch)]) for branch, (species,) in enumerate(nodes[0].branches)]
    if len(nodes) == 1:
        return flat_routes
    routes = []
    for index, node in enumerate(nodes):
        if not node.is_leaf:
            continue
        for branch, (species,) in enumerate(node.branches):
            path = [*node.path, Step(index, branch)]
            if species == REJECTED:
                routes += [_Route(flat.species, path + flat.path) for flat in flat_routes]
            else:
                routes.append(_Route(species, path))
    return routes


def tree_as_onnx(nodes: Sequence[Node], examples: Examples, mean: Floats, deviation: Floats) -> bytes:
    """It takes features before they are standardised by `mean` and `deviation`."""
    width = len(nodes[0].branches)
    gammas = np.array([_GAMMA * node.columns / node.columns.sum() for node in nodes], np.float32)
    fits = [_fit(node, examples, own, width) for node, own in zip(nodes, gammas, strict=True)]
    duals, intercepts = map(np.array, zip(*fits, strict=True))
    is_support = duals.any((0, 2))
    support = examples.features[is_support]

    routes = _routes(nodes)
    steps = np.zeros((len(nodes), width, len(routes)))
    for column, route in enumerate(routes):
        for step in route.path:
            steps[step.node, step.branch, column] = 1

    values = {
        "mean": mean,
        "deviation": deviation,
        "gammas": gammas,
        "least": np.array(_LEAST_CHANCE),
        "twice_support": 2 * support.T,
        "support_norms": gammas @ support.T**2,
        "duals": duals[:, is_support],
        "intercepts": intercepts,
        "steps": steps.reshape(-1, len(routes)),
        "arrivals": np.eye(width)[[route.species for route in routes]],
    }
    arrays = {name: value.astype(np.float32) for name, value in values.items()}
    arrays["second_axis"] = np.array([1], np.int64)
    arrays["third_axis"] = np.array([2], np.int64)
    model = onnx.parser.parse_model(_GRAPH)
    model.graph.initializer.extend(onnx.numpy_helper.from_array(array, name) for name, array in arrays.items())
    return bytes(model.SerializeToString())
