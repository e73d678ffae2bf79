"""Fitting the boosted trees with LightGBM, and writing them in the form that the package reads."""

import lightgbm
import numpy as np

from sitecrawler.extract.maintext.model import SCALE

TREES = 110
PARAMETERS = {
    "objective": "cross_entropy",
    "num_leaves": 24,
    "learning_rate": 0.14,
    "feature_fraction": 0.3,
    "extra_trees": True,
    "min_data_in_leaf": 100,
    "lambda_l2": 50,
    "max_bin": 63,
    "num_threads": 1,
    "force_col_wise": True,
    "deterministic": True,
    "verbose": -1,
}
SURE_WEIGHT = 0.012  # lighter blocks are sampled, which halves the time and changes no score


def fit_trees(rows, labels, weights):
    """Return the `base` and `trees` of a `Forest`."""
    features = np.frombuffer(b"".join(rows), np.uint8).reshape(len(rows), -1)
    chances = np.minimum(weights / SURE_WEIGHT, 1)
    taken = np.random.default_rng(0).random(len(rows)) < chances
    data = lightgbm.Dataset(features[taken], labels[taken], weight=50 * weights[taken] / chances[taken])
    roots = [tree["tree_structure"] for tree in lightgbm.train(PARAMETERS, data, TREES).dump_model()["tree_info"]]
    return sum(map(_leftmost, roots)), [_splits(root) for root in roots if "split_feature" in root]


def _leftmost(node):
    while "leaf_value" not in node:
        node = node["left_child"]
    return round(SCALE * node["leaf_value"])


def _splits(root):
    nodes, splits = [root], []
    for node in nodes:
        following = []
        for child in (node["left_child"], node["right_child"]):
            following.append(0 if "leaf_value" in child else len(nodes))
            nodes += [] if "leaf_value" in child else [child]
        gain = _leftmost(node["right_child"]) - _leftmost(node)
        splits.append([node["split_feature"], int(node["threshold"]) + 1, gain, *following])
    return splits
