from tests.normal_data import EVERYTHING, MEASURES, awkward_clinic
from tests.parity.case import Case


def _case(name, data, formula, **options):
    return Case(name, data, formula, {"method": "qda", **options})


CASES = [
    _case("iris", "iris", "Species ~ ."),
    _case("thyroid", "thyroid", "Diagnosis ~ .", prior="equal"),
    _case("factors-and-gaps", "clinic", EVERYTHING),
    _case("one-predictor-costs", "clinic", "ill ~ age", costs={"Yes": 3}),
    _case("mle", "clinic", MEASURES, estimator="mle", prior=[0.2, 0.3, 0.5]),
    _case("t", "clinic", MEASURES, estimator="t", nu=4),
    _case("mcd", "clinic", MEASURES, estimator="mcd"),
    _case("weights-with-zeros", awkward_clinic, MEASURES, weights="some"),
    _case("fractional-weights", awkward_clinic, MEASURES, weights="share", estimator="mle"),
    _case("constant-and-offset", awkward_clinic, "ill ~ same + tiny + far"),
    _case("nearly-collinear", awkward_clinic, "ill ~ age + nearly + dose.mg"),
    _case("gross-outlier", awkward_clinic, "ill ~ slip + dose.mg"),
    _case("smallest-class", "iris", "Species ~ .", subset=[*range(5, 10), *range(50, 150)]),
    _case("pima-t", "MASS::Pima.tr", "type ~ .", estimator="t"),
    _case("default", "ISLR::Default", "default ~ ."),
    _case("vehicle", "mlbench::Vehicle", "Class ~ ."),
    _case("vehicle-t", "mlbench::Vehicle", "Class ~ .", estimator="t"),
]
