from tests.normal_data import EVERYTHING, MEASURES, awkward_clinic, wide
from tests.parity.case import Case


def _case(name, data, formula, **options):
    return Case(name, data, formula, {"method": "rda", **options})


CASES = [
    _case("ledoit-wolf", "clinic", EVERYTHING),
    _case("blend", "clinic", EVERYTHING, lambda_=0.3, gamma=0.2, prior="equal"),
    _case("weights", awkward_clinic, f"{MEASURES} + same + both", weights="some", lambda_=0.5),
    _case("class-of-one-row", awkward_clinic, "lone ~ age + tiny", lambda_=0.1),
    _case("wide", wide, "y ~ ."),
    _case("wide-unpooled", wide, "y ~ .", lambda_=0, gamma=0.6),
    _case("very-wide", lambda: wide(520), "y ~ .", lambda_=0.5),
    _case("sonar", "mlbench::Sonar", "Class ~ ."),
]
