"""Every config key, with its type and default."""

import re
from collections.abc import Mapping
from typing import Annotated, Literal

from pydantic import BeforeValidator, Field, JsonValue, NonNegativeFloat, NonNegativeInt, PositiveFloat, PositiveInt

from svmscore.config.methods import MethodName, Traits, traits_of
from svmscore.config.tasks import TASKS, Task
from svmscore.core.documents import Document, Json, dotted_values
from svmscore.core.records import Record


def _lowered(value: object) -> object:
    return value.strip().lower() if isinstance(value, str) else value


def _texts(value: object) -> object:
    values = value if isinstance(value, list | tuple) else [value]
    return [entry if isinstance(entry, dict | list) else str(entry) for entry in values]


def _by_column(value: object) -> object:
    return value if isinstance(value, dict) else _texts(value)


def _number_as_text(value: object) -> object:
    return str(value) if isinstance(value, int) else value


Name = Annotated[str, BeforeValidator(_number_as_text), Field(min_length=1)]
FormulaText = Annotated[Name, BeforeValidator(lambda value: repr(value) if isinstance(value, float) else value)]
AnyCase = BeforeValidator(_lowered)
Texts = Annotated[list[str], BeforeValidator(_texts)]
TextsByColumn = Annotated[list[str] | dict[str, Texts], BeforeValidator(_by_column)]
Share = Annotated[float, Field(gt=0, lt=1)]

Direction = Literal["up", "down", "free", "valley", "peak"]
BlankRule = Literal["learned", "neutral", "worst"]
Turn = Annotated[dict[Annotated[Literal["valley", "peak"], AnyCase], float], Field(min_length=1, max_length=1)]
Numbers = Annotated[list[float], BeforeValidator(_texts), Field(min_length=1, max_length=99)]


class Reading(Record):
    """How a file was saved. These are the `data` keys that matter when scoring too."""

    missing: TextsByColumn = []
    not_missing: TextsByColumn = []
    special: TextsByColumn = []
    recode: dict[str, dict[str, float]] = {}
    separator: str | None = None
    decimal: Literal[".", ","] | None = None
    thousands: Literal[".", ",", " ", "'"] | None = None
    date_format: str | None = None
    encoding: str = "utf-8"
    header: bool = True
    sheet: str | None = None


class Data(Reading):
    """The `data` section: the training file, how it is read, and the part that each column plays."""

    path: str | None = None
    target: str | None = None
    outcomes: Name | None = None
    infer_from: Name | None = None
    declined: Name | None = None
    bad: Texts | None = None
    good: Texts | None = None
    id: str | None = None
    date: str | None = None
    weight: str | None = None
    weight_kind: Annotated[Literal["count", "relative"] | None, AnyCase] = None
    columns: Texts | None = None
    drop: Texts = []
    categorical: Texts = []
    where: Name | None = None
    derive: dict[Name, Name] = {}


class Split(Record):
    """The `split` section: which rows are held out for the test."""

    test_size: float = Field(default=0.3, ge=0, lt=1)
    seed: NonNegativeInt = 0
    test_path: str | None = None
    date: str | None = None
    test_from: Name | None = None


class Features(Record):
    """The `features` section: how columns become features, and the modeller's rules for each column."""

    numeric: Annotated[Literal["auto", "shape", "rank", "standard", "none"], AnyCase] = "auto"
    categories: Annotated[Literal["woe", "onehot"] | None, AnyCase] = None
    ramps: int = Field(default=0, ge=0, le=100)
    directions: dict[Name, Annotated[Direction | Turn, AnyCase]] = {}
    other_directions: Annotated[Literal["auto", "free"], AnyCase] = "auto"
    order: dict[Name, Annotated[Texts, Field(min_length=2)]] = {}
    cuts: dict[Name, Numbers] = {}
    merge: dict[Name, dict[Name, Annotated[Texts, Field(min_length=1)]]] = {}
    blanks: Annotated[BlankRule | dict[Name, Annotated[BlankRule, AnyCase]], AnyCase] = "learned"
    keep: Texts = []
    max_columns: PositiveInt | None = None
    max_bins: int = Field(default=8, ge=2, le=50)
    min_bin: Annotated[Annotated[float, Field(ge=0, le=0.5)] | Literal["auto"], AnyCase] = "auto"

    @property
    def by_column(self) -> dict[str, list[str]]:
        """The columns that each key names."""
        given = {key: getattr(self, key) for key in ("directions", "order", "cuts", "merge", "blanks", "keep")}
        return {f"features.{key}": list(setting) for key, setting in given.items() if not isinstance(setting, str)}


class Svm(Record):
    """The `model` section: the SVM's kernel, loss and costs, and when its solver stops."""

    kernel: Annotated[Literal["quadratic", "linear", "poly", "rbf", "sigmoid"], AnyCase] = "quadratic"
    margin: Annotated[Literal["soft", "hard"], AnyCase] = "soft"
    loss: Annotated[Literal["hinge", "squared_hinge"], AnyCase] = "hinge"
    C: Annotated[PositiveFloat | Literal["auto"], AnyCase] = "auto"
    delta: Annotated[PositiveFloat | Literal["auto", "balanced"], AnyCase] = "auto"
    C_pos: PositiveFloat | None = None
    C_neg: PositiveFloat | None = None
    interaction: Annotated[NonNegativeFloat | Literal["auto"], AnyCase] = "auto"
    gamma: Annotated[PositiveFloat | Literal["scale", "auto"], AnyCase] = "scale"
    coef0: float = 1.0
    degree: int = Field(default=2, ge=1, le=10)
    epsilon: Annotated[NonNegativeFloat | Literal["auto"], AnyCase] = "auto"
    landmarks: Annotated[int, Field(ge=1, le=5000)] | None = None
    tol: float = Field(default=1e-6, ge=1e-12, le=0.1)
    max_seconds: float = Field(default=600, gt=0, le=1e6)

    @property
    def explicit(self) -> bool:
        """Whether the model is one polynomial of degree two at most in the features."""
        exact_poly = self.kernel == "poly" and self.degree == 2 and self.coef0 >= 0 and self.landmarks is None
        return self.kernel in ("quadratic", "linear") or exact_poly

    @property
    def uses_libsvm(self) -> bool:
        return not self.explicit and self.landmarks is None


class Groups(Record):
    """The `groups` section: how scores are cut into risk groups."""

    rule: Annotated[Literal["sigma", "monotone", "fixed", "pd"], AnyCase] = "sigma"
    count: int = Field(default=7, ge=2, le=30)
    min_share: float = Field(default=0.02, ge=0, le=0.5)
    cuts: Numbers | None = None
    scale: Annotated[dict[Name, Annotated[float, Field(gt=0, le=1)]], Field(min_length=2, max_length=100)] | None = None


class Points(Record):
    """The `points` section: `base` points at these `odds` of repaying, and `pdo` more each time the odds double."""

    base: float = 600
    odds: PositiveFloat = 50
    pdo: PositiveFloat = 20


class KnockOut(Record):
    """One of `policy.rules`, as it is written: a condition on which an applicant is declined or referred."""

    when: Name
    then: Annotated[Literal["decline", "refer"], AnyCase]
    code: Annotated[Name, Field(pattern=r"^[^;?]+$")]
    text: str = ""


class Policy(Record):
    """The `policy` section: the cut-offs, rules and offers that turn a score into a decision."""

    max_pd: Annotated[float, Field(ge=0, le=1)] | None = None
    max_score: float | None = None
    min_points: float | None = None
    refer_pd: Annotated[float, Field(ge=0, le=1)] | None = None
    refer_points: float | None = None
    required: Texts = []
    rules: Annotated[list[KnockOut], Field(max_length=200)] = []
    offers: Annotated[dict[Annotated[Name, Field(max_length=60)], FormulaText], Field(max_length=20)] = {}

    @property
    def formulas(self) -> dict[str, str]:
        """The text of every rule and offer, by the key that a message gives it."""
        rules = {f"policy.rules, rule {place} ({rule.code})": rule.when for place, rule in enumerate(self.rules, 1)}
        return rules | {f"policy.offers.{name}": text for name, text in self.offers.items()}

    @property
    def has_cut_off(self) -> bool:
        """Whether the score has a say in what an applicant gets."""
        if any(re.search(r"\bmodel\s*\.", text, re.IGNORECASE) for text in self.formulas.values()):
            return True
        return any(limit is not None for limit in (self.max_pd, self.max_score, self.min_points))


class Wording(Record):
    """A reason's code and text, for one kind of value in a column."""

    code: Name
    text: str = ""


class Reason(Record):
    """How a column is worded as a reason. A borrower is given the most particular wording that fits."""

    code: Name | None = None
    text: str = ""
    blank: Wording | None = None
    low: Wording | None = None
    high: Wording | None = None
    levels: dict[Name, Wording] = {}
    special: dict[Name, Wording] = {}


class Probability(Record):
    """The `probability` section: how scores become PDs."""

    folds: int = Field(default=5, ge=0, le=100)
    floor: float = Field(default=0.0005, ge=0, lt=0.5)
    long_run_rate: Share | None = None


class Tune(Record):
    """The `tune` section: the candidates to try, and how they are judged."""

    grid: dict[str, JsonValue] | None = None
    folds: int = Field(default=5, ge=2, le=100)
    metric: Annotated[Literal["group_auc", "auc", "mae"] | None, AnyCase] = None


class Thresholds(Record):
    """The `validation` section: the thresholds of `validate`'s findings. They are conventions, not regulation."""

    psi_amber: PositiveFloat = 0.10
    psi_red: PositiveFloat = 0.25
    p_amber: Share = 0.05
    p_red: Share = 0.01
    rate_ratio: float = Field(default=1.25, ge=1)
    auc_fall: float = Field(default=0.02, ge=0, lt=0.5)
    largest_share: Share = 0.5
    prudent_level: Share = 0.9
    few_defaults: PositiveInt = 20


class Settings(Record):
    """All the settings of a run, in the sections of a config file."""

    task: Annotated[Literal["classification", "regression"], AnyCase] = "classification"
    method: Annotated[MethodName, AnyCase] = "classic"
    data: Data = Field(default_factory=Data)
    split: Split = Field(default_factory=Split)
    features: Features = Field(default_factory=Features)
    model: Svm = Field(default_factory=Svm)
    groups: Groups = Field(default_factory=Groups)
    probability: Probability = Field(default_factory=Probability)
    points: Points = Field(default_factory=Points)
    policy: Policy = Field(default_factory=Policy)
    reasons: dict[str, Reason] = {}
    allow: Texts = []
    tune: Tune = Field(default_factory=Tune)
    validation: Thresholds = Field(default_factory=Thresholds)

    @property
    def task_traits(self) -> Task:
        """What differs between classification and regression, for this `task`."""
        return TASKS[self.task]

    @property
    def traits(self) -> Traits:
        """What the method can do."""
        on_shapes = self.features.numeric == "shape" or (self.features.numeric == "auto" and not self.without_shapes)
        return traits_of(self.method, on_shapes)

    @property
    def without_shapes(self) -> str | None:
        """The first setting with which the classic method can't use shapes, as a message words it; None if it can."""
        obstacles = {
            f"task: {self.task}": not self.task_traits.weighs_classes,
            f"model.kernel: {self.model.kernel}": self.model.kernel not in ("quadratic", "linear"),
            "model.margin: hard": self.model.margin == "hard",
            "features.ramps": self.features.ramps > 0,
            "features.categories": self.features.categories is not None,
        }
        return next(filter(obstacles.get, obstacles), None)

    @property
    def interaction(self) -> float:
        """`model.interaction`, with `auto` settled by the method."""
        return self.traits.usual_interaction if self.model.interaction == "auto" else self.model.interaction

    @property
    def most_columns(self) -> int | None:
        """`features.max_columns`, or else the method's usual limit, if it has one."""
        return self.features.max_columns or self.traits.usual_columns

    @property
    def files(self) -> list[str | None]:
        """The paths that a training run reads; None for each that is not set."""
        return [self.data.path, self.data.outcomes, self.data.infer_from, self.split.test_path]

    def with_data(self, **changes: object) -> "Settings":
        """A copy with these `data` keys changed, and not checked again."""
        return self.model_copy(update={"data": self.data.model_copy(update=changes)})

    @property
    def has_cut_off(self) -> bool:
        return self.policy.has_cut_off

    @property
    def metric(self) -> str:
        """`tune.metric`, or else the task's default."""
        return self.tune.metric or self.task_traits.metrics[0]

    def flat(self, only_given: bool = False) -> Document:
        """The values by dotted key."""
        return dotted_settings(self.model_dump(exclude_unset=only_given))

    def changed(self) -> Document:
        """The values that differ from the defaults, by dotted key."""
        return non_default_values(self.flat())


def dotted_settings(sections: Mapping[str, Json]) -> Document:
    """Sections of settings as values by dotted key. `reasons` stays one key, as its entries are the user's columns."""
    values = dotted_values({name: section for name, section in sections.items() if name != "reasons"})
    if "reasons" in sections:
        values["reasons"] = sections["reasons"]
    return values


def non_default_values(values: Document) -> Document:
    """The values that differ from today's defaults."""
    defaults = Settings().flat()
    return {key: value for key, value in values.items() if key in defaults and value != defaults[key]}
