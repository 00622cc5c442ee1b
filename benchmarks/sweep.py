"""Every fit over a wide range of settings must end certified, or be named as constant scores."""

from collections import Counter
from itertools import product
from time import perf_counter

from benchmarks import datasets
from benchmarks.datasets import print_header, print_row
from svmscore.config.loading import override
from svmscore.core.errors import NoModel
from svmscore.core.executors import executor
from svmscore.core.threads import default_jobs
from svmscore.training.dataset.loading import load_dataset
from svmscore.training.fitting.classic import Classic, initial_costs
from svmscore.training.fitting.results import Costs

CS = (1e-6, 1e-4, 1e-2, 1, 100)


def sweep(_: None, case: tuple[str, str]) -> list[tuple[str, float, str]]:
    """For each fit: how it ended, its seconds, and its settings."""
    name, numeric = case
    settings = datasets.real(name, **{"features.numeric": numeric})
    sample = load_dataset(settings).train
    prepared = Classic.of(sample, settings)
    balanced = initial_costs(sample, settings).delta
    endings = []
    for loss, C, delta in product(("hinge", "squared_hinge"), CS, (1, balanced, 2 * balanced)):
        began = perf_counter()
        try:
            gap = prepared.at(override(settings, {"model.loss": loss}), Costs(C, delta)).solved.certificate.gap
            ending = "certified" if abs(gap) <= settings.model.tol else "wrong"
        except NoModel as error:
            ending = error.status
        endings.append((ending, perf_counter() - began, f"{loss}, C {C:g}, delta {delta:.3g}"))
    return endings


def main() -> None:
    cases = list(product(datasets.FIRST_SETS, ("rank", "standard")))
    failures = []
    print_header("data", "features", "certified", "constant", "failed", "slowest")
    with executor(None, default_jobs(), None) as mapper:
        for case, endings in zip(cases, mapper(sweep, cases), strict=True):
            counts = Counter(ending[0] for ending in endings)
            slowest = max(endings, key=lambda ending: ending[1])
            failed = [(*case, *ending) for ending in endings if ending[0] not in ("certified", "constant")]
            print_row(*case, counts["certified"], counts["constant"], len(failed), f"{slowest[1]:.1f} s ({slowest[2]})")
            failures += failed
    if failures:
        raise SystemExit("\n".join(map(str, failures)))


if __name__ == "__main__":
    main()
