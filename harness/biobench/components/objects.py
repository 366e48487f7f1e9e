"""A class, an instance or a function as a component. Its kind follows from its methods."""

import copy
import inspect
import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from functools import cache
from typing import Any

import numpy as np

from biobench.components.estimators import unfitted
from biobench.components.networks import HOW_TO_WRAP, Precision, TorchModel
from biobench.components.registry import LateTarget
from biobench.components.scopes import Scope
from biobench.components.sources import self_contained_digest
from biobench.components.torch_modes import is_torch_module
from biobench.core.contracts import Array, Face, Steps, Template, View
from biobench.core.errors import InputError, unknown
from biobench.core.hooks import Component, Kind
from biobench.core.parameters import signature_of
from biobench.core.vectors import as_array

_METHODS: dict[Kind, set[str]] = {
    "matcher": {"template", "compare"},
    "extractor": {"extract"},
    "learner": {"fit", "transform"},
    "classifier": {"decision_function"},
    "normaliser": {"describe", "normalise"},
    "fuser": {"fit", "fuse"},
    "degradation": {"degrade"},
}
_PLAIN = int | float | str | tuple
_BY_KEYWORD = inspect.Parameter.KEYWORD_ONLY


def kind_of(thing: Any) -> Kind | None:
    if is_torch_module(thing) and not any(hasattr(thing, m) for m in _all_methods()):
        return None
    if inspect.isroutine(thing) or not any(hasattr(thing, m) for m in ("fit", *_all_methods())):
        if callable(thing) and not inspect.isclass(thing):
            kinds: dict[int, Kind] = {1: "extractor", 2: "matcher"}
            return kinds.get(len(_arguments(thing)[0]))
        return None
    for kind, methods in _METHODS.items():
        if all(hasattr(thing, method) for method in methods):
            return kind
    return "classifier" if hasattr(thing, "predict_proba") else None


def as_component(thing: Any, name: str | None = None, is_from_a_file: bool = False) -> Component:
    kind = kind_of(thing)
    called = name or getattr(thing, "__name__", type(thing).__name__)
    if kind is None and is_torch_module(thing):
        raise InputError(f"{called}: {HOW_TO_WRAP}")
    if kind is None and hasattr(thing, "fit_transform"):
        raise InputError(f"{called} has no transform(), so it cannot take faces that are new to it")
    if kind is None:
        raise InputError(
            f"'{called}' is no method: give a function of one image or of two, a transformer, a "
            "classifier, or an object with extract(), or with template() and compare()"
        )
    is_sklearns = str(thing.__module__).startswith("sklearn.")
    if isinstance(thing, TorchModel):
        target: Any = SharedModel(thing, is_from_a_file)
    elif inspect.isclass(thing):
        target = Prototype(thing()) if is_sklearns else thing
    else:
        is_object = any(hasattr(thing, method) for method in ("fit", *_all_methods()))
        target = Prototype(thing) if is_object else Function(thing)
    name = re.sub(r"[^a-z0-9_-]+", "", called.lower()).strip("_-") or "unnamed"
    summary = (inspect.getdoc(thing) or "").partition("\n")[0]
    trained_on = "nothing" if is_sklearns else None
    return Component(kind, name, target, summary, "", getattr(thing, "trained_on", trained_on))


def from_scikit_learn(name: str) -> Component:
    """`name` is like sklearn.KernelPCA. Only its transformers and classifiers can be named."""
    wanted = name.rpartition(".")[2].casefold()
    if wanted not in _estimators():
        raise unknown("estimator of scikit-learn", wanted, _estimators())
    try:
        return as_component(_estimators()[wanted])
    except TypeError, AttributeError:
        raise InputError(f"{name} needs other estimators; pass it as an object in Python") from None


@dataclass(frozen=True)
class InSession(LateTarget):
    """The target of an object that was passed from Python."""

    identity: int  # the same for two uses of one object
    target: Any = field(compare=False)
    _scope: Scope = field(compare=False, default_factory=lambda: Scope(is_private=False))

    def load(self) -> Any:
        return self.target

    def scope(self) -> Scope:
        return self._scope

    def source_digest(self) -> str:
        return self_contained_digest(self.target) or ""


class Prototype:
    """Stands for the class of an object that is already built.

    A user's own object is not copied. If it is fitted, that happens in a process of its own.
    """

    def __init__(self, instance: Any) -> None:
        self._is_estimator = hasattr(instance, "get_params") and hasattr(instance, "fit")
        self._is_copied = self._is_estimator or bool(self_contained_digest(instance))
        if self._is_estimator:
            instance = unfitted(instance)
        self._instance = instance
        self.steps = getattr(instance, "steps", None)
        if not isinstance(self.steps, Steps):  # a pipeline has steps of another kind
            self.steps = Steps()

    @property
    def __signature__(self) -> inspect.Signature:
        own = self._instance.get_params() if self._is_estimator else {}
        plain = {k: v for k, v in own.items() if v is None or isinstance(v, _PLAIN)}
        plain = {k: v for k, v in plain.items() if not k.endswith("random_state")}
        return inspect.Signature(
            [
                inspect.Parameter(name, _BY_KEYWORD, default=default, annotation=Any)
                for name, default in (plain | {"random_state": 0}).items()
            ]
        )

    def __call__(self, random_state: int = 0, **settings: Any) -> Any:
        instance = copy.deepcopy(self._instance) if self._is_copied else self._instance
        if self._is_estimator:
            unseeded = [
                name
                for name, value in instance.get_params().items()
                if name.rpartition("__")[2] == "random_state" and value is None
            ]
            instance.set_params(**settings, **dict.fromkeys(unseeded, random_state))
        return instance


class SharedModel:
    """Stands for the class of a `TorchModel`, whose module is never copied.

    One from a file is the run's own, and goes to the run's device. A caller's stays where it is.
    """

    def __init__(self, model: TorchModel, is_movable: bool) -> None:
        self._model, self.steps, self.is_movable = model, model.steps, is_movable

    @property
    def __signature__(self) -> inspect.Signature:
        own = {
            "flip": (self._model.input.flip, bool),
            "precision": (self._model.precision, Precision),
            "device": ("cpu", str),
        }
        return inspect.Signature(
            [
                inspect.Parameter(name, _BY_KEYWORD, default=default, annotation=annotation)
                for name, (default, annotation) in own.items()
                if name != "device" or self.is_movable
            ]
        )

    def __call__(
        self, flip: bool | None = None, precision: Precision | None = None, device: str = "cpu"
    ) -> TorchModel:
        model = copy.copy(self._model)
        model.input = model.input if flip is None else replace(model.input, flip=flip)
        model.precision = precision or model.precision
        model.device = device if device != "cpu" else None
        return model


class Function:
    """Stands for a class: an extractor for a function of one image, a matcher for one of two."""

    def __init__(self, function: Callable[..., Any]) -> None:
        self._function = function
        self.steps = getattr(function, "steps", Steps())

    @property
    def __signature__(self) -> inspect.Signature:
        return inspect.Signature(_arguments(self._function)[1])

    def __call__(self, **settings: Any) -> _OnImages:
        return _OnImages(self._function, settings)


class _OnImages:
    def __init__(self, function: Callable[..., Any], settings: dict[str, Any]) -> None:
        self._function, self._settings = function, settings
        self.view = getattr(function, "view", View())

    def extract(self, faces: Sequence[Face]) -> Array:
        rows = [np.ravel(as_array(self._function(face.image, **self._settings))) for face in faces]
        if len({len(row) for row in rows}) > 1:
            raise InputError("its vectors differ in length; give the function a view with a size")
        return np.array(rows)

    def template(self, face: Face) -> Template:
        return {"image": face.image}

    def compare(self, probes: Sequence[Template], gallery: Sequence[Template]) -> Array:
        def score(probe: Template, other: Template) -> Any:
            images = probe["image"].copy(), other["image"].copy()
            return as_array(self._function(*images, **self._settings))

        return np.array([[score(probe, other) for other in gallery] for probe in probes])


def _all_methods() -> set[str]:
    return set().union(*_METHODS.values())


def _arguments(
    function: Callable[..., Any],
) -> tuple[list[inspect.Parameter], list[inspect.Parameter]]:
    """Those without a default, which are images, and those with one, which are parameters."""
    try:
        every = signature_of(function).parameters.values()
    except ValueError:
        return [], []
    named = [each for each in every if each.kind not in (each.VAR_POSITIONAL, each.VAR_KEYWORD)]
    images = [each for each in named if each.default is each.empty]
    return images, [each.replace(kind=_BY_KEYWORD) for each in named if each not in images]


@cache
def _estimators() -> dict[str, type]:
    from sklearn.utils.discovery import all_estimators

    return {name.casefold(): kind for name, kind in all_estimators(["transformer", "classifier"])}
