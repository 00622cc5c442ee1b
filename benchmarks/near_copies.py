"""hmeq's rows come in clusters of near copies. Folds that keep them whole show what remembering them is worth."""

import numpy as np
import pandas as pd
from scipy.cluster.hierarchy import fcluster, linkage
from sklearn.metrics import roc_auc_score
from sklearn.model_selection import StratifiedGroupKFold

from benchmarks import datasets, rivals
from benchmarks.datasets import print_header, print_row
from svmscore import SVMScorer
from svmscore.core.arrays import Indices
from svmscore.training.dataset.loading import load_dataset

ALIKE_IN = ["MORTDUE", "VALUE", "YOJ", "CLAGE", "CLNO"]
WITHIN = ["REASON", "JOB"]
DISTANCES = (0.3, 0.5)


def clusters_at(distance: float, rows: pd.DataFrame) -> Indices:
    """By average linkage on the standardised columns, with a blank at the mean."""
    standard = ((rows[ALIKE_IN] - rows[ALIKE_IN].mean()) / rows[ALIKE_IN].std()).fillna(0).to_numpy()
    clusters = np.zeros(len(rows), int)
    for members in rows.groupby(WITHIN, dropna=False, observed=True).indices.values():
        found = fcluster(linkage(standard[members], "average"), distance, "distance") if len(members) > 1 else 1
        clusters[members] = clusters.max() + found
    return clusters


def main() -> None:
    sample = load_dataset(datasets.real("hmeq", **{"split.test_size": 0})).train
    rows = rivals.frame_of(sample).set_axis(list(sample.columns), axis=1)
    groupings = {"row": np.arange(len(rows))} | {f"cluster, at {far}": clusters_at(far, rows) for far in DISTANCES}
    print_header("folds are drawn by", "groups", "LightGBM", "shaped")
    for title, groups in groupings.items():
        aucs = []
        for kept, held in StratifiedGroupKFold(3, shuffle=True, random_state=0).split(rows, sample.outcomes, groups):
            trees = rivals.boosted_trees(sample[kept], rivals.CAREFUL_TREES, 100)
            shaped = SVMScorer(method="shaped", folds=0).fit(rows.iloc[kept], sample.outcomes[kept])
            scores = trees.predict(rivals.frame_of(sample[held])), shaped.decision_function(rows.iloc[held])
            aucs.append([roc_auc_score(sample.outcomes[held], method_scores) for method_scores in scores])
        print_row(title, f"{len(set(groups)):,}", *(f"{auc:.3f}" for auc in np.mean(aucs, axis=0)))


if __name__ == "__main__":
    main()
