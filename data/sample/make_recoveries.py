"""Prints recoveries.csv."""

import numpy as np

from svmscore.training.synthetic import as_csv


def recoveries(count: int, seed: int) -> dict[str, np.ndarray]:
    """Defaulted loans and the share of each that was lost."""
    random = np.random.RandomState(seed)
    loan_to_value = np.round(random.beta(5, 3, count) * 1.4, 3)
    months = random.randint(3, 120, count)
    collateral = random.choice(["house", "vehicle", "equipment"], count, p=[0.5, 0.3, 0.2])
    cover = np.where(collateral == "house", 0.75, 0.5) * np.exp(0.25 * random.normal(size=count) + months / 600)
    loss = np.round((1.05 - cover / loan_to_value).clip(0, 1), 3)
    return {"loan_to_value": loan_to_value, "months_on_book": months, "collateral": collateral, "lgd": loss}


print(as_csv(recoveries(1500, seed=1)), end="")
