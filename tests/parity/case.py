"""A parity case: data x formula x options. Each module in `cases/` lists its own as `CASES`."""

import pkgutil
from dataclasses import dataclass, field
from importlib import import_module
from pathlib import Path

import discrim
from discrim.errors import collected_warnings
from tests.datasets import dataset


@dataclass(frozen=True)
class Case:
    """`data` names a set in tests/datasets.py, or is a function that makes a frame.

    A set that R ships ("MASS::birthwt") makes the case live only; the others are also recorded.
    `run` is `discrim.discriminate` or `discrim.tune`. The seed is 1 unless the options give one.
    """

    name: str
    data: object
    formula: str
    options: dict = field(default_factory=dict)
    run: str = "discriminate"

    @property
    def recorded(self):
        return callable(self.data) or "::" not in self.data

    def result(self):
        frame = self.data() if callable(self.data) else dataset(self.data)
        with collected_warnings():
            return getattr(discrim, self.run)(self.formula, frame, **{"seed": 1, **self.options})


def groups():
    return [module.name for module in pkgutil.iter_modules([Path(__file__).parent / "cases"])]


def cases(group):
    return import_module(f"tests.parity.cases.{group}").CASES
