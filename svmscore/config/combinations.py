"""Checks of the settings together. One that would have no effect, or contradicts another, is refused, not ignored."""

from collections.abc import Iterator, Sequence

from svmscore.config.methods import Traits
from svmscore.config.schema import Settings, non_default_values
from svmscore.core.documents import Document, nested
from svmscore.core.errors import InputError, listed

_CLASS_WEIGHTS = ("model.delta", "model.C_pos", "model.C_neg")
_CLASSIC_KEYS = ("features.numeric", "features.categories", "features.ramps")
_SHAPE_KEYS = tuple(f"features.{key}" for key in ("directions", "other_directions", "order", "cuts", "merge", "blanks"))
_TABLE_KEYS = ("features.max_bins", "features.min_bin")
APPROVAL_LIMITS = ("policy.max_pd", "policy.max_score", "policy.min_points")
REFERRAL_LIMITS = ("policy.refer_pd", "policy.refer_points")


def check_combination(settings: Settings) -> None:
    """Refuse a setting that has no effect beside the others, contradicts one, or lacks one that it needs."""
    changed = settings.changed()
    for key in settings.flat(only_given=True):
        if _is_for_another_svm(key, settings.traits):  # even at its default, it says that the user expects another
            raise InputError(f"{key} does not apply to method: {settings.method}.\nRemove one of the two settings.")
    for applies, keys, reason in _exclusions(settings):
        for key in changed:
            if applies and _is_under(key, keys):
                named = f"method: {settings.method}" if key == "method" else key
                raise InputError(f"{named} does not apply {reason}.\nRemove one of the two settings.")
    for broken, message in _requirements(settings):
        if broken:
            raise InputError(message)


def method_needed(values: Document) -> str | None:
    """The method that takes all these settings, if the default method does not."""
    return "scorecard" if any(key in non_default_values(values) for key in _TABLE_KEYS) else None


def _is_for_another_svm(key: str, traits: Traits) -> bool:
    """Whether a key is one of the classic method's, which this method does not take."""
    if traits.has_costs or key in ("model.delta", "model.tol"):
        return False
    if key == "model.interaction":
        return traits.is_table
    return key in _CLASSIC_KEYS or key.startswith("model.")


def settings_in_use(values: Document, hidden: Sequence[str] = ()) -> Document:
    """Those of a model's settings that had any part in it. `hidden` are sections that a page has no use for."""
    known = Settings().flat()
    settings = Settings.model_validate(nested({key: value for key, value in values.items() if key in known}))
    unused = [*hidden, *(key for applies, keys, _ in _exclusions(settings) if applies for key in keys)]
    unused += [key for key in values if _is_for_another_svm(key, settings.traits)]
    return {key: value for key, value in values.items() if not _is_under(key, unused)}


def _is_under(key: str, names: Sequence[str]) -> bool:
    """Whether a dotted key is one of these names, or lies in a section that is."""
    return any(key == name or key.startswith(f"{name}.") for name in names)


def _exclusions(settings: Settings) -> Iterator[tuple[bool, tuple[str, ...], str]]:
    """The cases in which some keys mean nothing, each as (whether it applies, those keys, why)."""
    model = settings.model
    rule = settings.groups.rule
    split = settings.split
    kernel = f"to model.kernel: {model.kernel}"
    yield True, settings.task_traits.unused_keys, f"to task: {settings.task}"
    scale = settings.features.numeric
    unshaped = f"to {settings.without_shapes if scale == 'auto' else f'features.numeric: {scale}'}, which has no shapes"
    yield not settings.traits.has_shapes, _SHAPE_KEYS, unshaped
    yield not settings.traits.is_table, _TABLE_KEYS, f"to method: {settings.method}"
    yield model.margin == "hard", ("model.C", "model.loss", *_CLASS_WEIGHTS), "to model.margin: hard"
    yield model.C_pos is not None, ("model.C", "model.delta"), "when model.C_pos and model.C_neg are given"
    yield model.kernel != "quadratic", ("model.interaction",), kernel
    yield model.kernel not in ("quadratic", "linear"), ("features.ramps",), kernel
    yield model.kernel in ("quadratic", "linear"), ("model.gamma",), kernel
    yield model.kernel not in ("poly", "sigmoid"), ("model.coef0",), kernel
    yield model.kernel != "poly", ("model.degree",), kernel
    yield model.kernel not in ("poly", "rbf"), ("model.landmarks",), kernel
    yield not model.uses_libsvm, ("model.max_seconds",), "to a model that libsvm does not fit"
    yield rule != "monotone", ("groups.count", "groups.min_share"), f"to groups.rule: {rule}"
    yield settings.data.weight is None, ("data.weight_kind",), "without data.weight"
    yield rule != "pd", ("groups.scale",), f"to groups.rule: {rule}"
    yield rule != "fixed", ("groups.cuts",), f"to groups.rule: {rule}"
    yield split.test_path is not None, ("split.date", "split.test_size"), "when there is a test file"
    yield split.date is not None, ("split.test_size", "data.date"), "to a split by split.date"


def _requirements(settings: Settings) -> Iterator[tuple[bool, str]]:
    """What the settings must meet together, each as (whether it is broken, the message)."""
    model = settings.model
    groups = settings.groups
    split = settings.split
    data = settings.data
    yield (
        settings.features.numeric == "shape" and settings.without_shapes is not None,
        f"features.numeric: shape does not go with {settings.without_shapes}.\nRemove one of the two settings.",
    )
    yield ((model.C_pos is None) != (model.C_neg is None), "model.C_pos and model.C_neg go together.\nGive both.")
    yield ((split.date is None) != (split.test_from is None), "split.date and split.test_from go together.\nGive both.")
    remedy = "Set model.landmarks (rbf, poly), or use the quadratic or linear kernel."
    for key, value in (("margin", "hard"), ("loss", "squared_hinge")):
        unavailable = model.uses_libsvm and getattr(model, key) == value
        yield (unavailable, f"model.{key}: {value} is not available for an exact {model.kernel} kernel.\n{remedy}")
    yield (
        model.landmarks is not None and model.coef0 < 0,
        "model.landmarks needs a positive semidefinite kernel.\nSet model.coef0 to 0 or more.",
    )
    yield (
        groups.rule == "fixed" and not groups.cuts,
        "groups.rule: fixed needs groups.cuts.\nList the scores to cut at.",
    )
    yield (bool(groups.cuts) and groups.cuts != sorted(set(groups.cuts or [])), "groups.cuts must strictly rise.")
    limits = list((groups.scale or {}).values())
    yield (
        groups.rule == "pd" and not limits,
        "groups.rule: pd needs groups.scale.\nGive each grade's highest PD, as in {A: 0.01, B: 0.05, C: 1}.",
    )
    yield (
        bool(limits) and (limits != sorted(set(limits)) or limits[-1] != 1),
        "groups.scale must strictly rise, and end at 1.",
    )
    yield from _policy_requirements(settings)
    yield settings.probability.folds == 1, "probability.folds can't be 1.\nUse 0 for no folds, or 2 or more."
    rate = settings.probability.long_run_rate or 0.5
    floor = settings.probability.floor
    yield (
        rate <= floor or rate >= 1 - floor,
        "probability.long_run_rate is beyond probability.floor.\nLower the floor.",
    )
    yield (
        settings.metric not in settings.task_traits.metrics,
        f"tune.metric: {settings.metric} does not apply to task: {settings.task}.",
    )
    yield (
        data.decimal is not None and data.decimal == data.thousands,
        "data.decimal and data.thousands can't be the same mark.",
    )


def _policy_requirements(settings: Settings) -> Iterator[tuple[bool, str]]:
    policy = settings.policy
    changed = settings.changed()
    for alternatives in (APPROVAL_LIMITS, REFERRAL_LIMITS):
        given = [key for key in alternatives if key in changed]
        yield len(given) > 1, f"{' and '.join(given[:2])} can't both be given.\nKeep one."
    needs_limit = any(key in changed for key in REFERRAL_LIMITS) or bool(policy.required and not policy.has_cut_off)
    yield (
        needs_limit and not any(key in changed for key in APPROVAL_LIMITS),
        "a policy needs policy.max_pd or policy.max_score, or policy.min_points.\n`svmscore cutoff` chooses one.",
    )
    codes = [rule.code for rule in policy.rules]
    repeated = [code for code in codes if codes.count(code) > 1]
    yield bool(repeated), f"policy.rules gives the code {listed(repeated[:1])} twice.\nJoin the two conditions with OR."
    if policy.refer_pd is not None:
        yield policy.refer_pd <= (policy.max_pd or 0), "policy.refer_pd must be above policy.max_pd."
    if policy.refer_points is not None and policy.min_points is not None:
        yield policy.refer_points >= policy.min_points, "policy.refer_points must be below policy.min_points."
