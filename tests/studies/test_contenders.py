import pickle

import pytest

import discrim
from discrim import DiscrimError
from discrim.methods.analysis import Analysis
from discrim.studies.contenders import read_contenders


def test_the_default_is_the_four_with_their_own_grids():
    found = [(c.label, c.method, c.search is not None) for c in read_contenders(None)]
    assert found == [(m, m, m in ("svm", "gtb")) for m in ("lda", "logit", "svm", "gtb")]


def test_an_entry_runs_as_tune_does_and_ignores_later_edits():
    iris, grid = discrim.data.load("iris"), {"cost": [0.01, 1, 100]}
    tuned = discrim.tune("Species ~ .", iris, "svm", grid, folds=4, stratify=True, seed=3, gamma=1)
    read = read_contenders({"it": {"method": "svm", "grid": grid, "folds": 4, "gamma": 1}})
    grid["cost"].clear()
    contender = pickle.loads(pickle.dumps(read))[0]
    fit = contender.analysis(Analysis.of("Species ~ .", iris, seed=3)).run()
    assert fit.parameters == tuned.best_fit.parameters


def test_a_fit_among_the_methods_gets_a_short_answer():
    fit = discrim.discriminate("Species ~ .", discrim.data.load("iris"))
    for methods in (fit, [fit, "qda"], {"mine": fit}):
        with pytest.raises(DiscrimError, match=r"\Amethods takes names and options, not fits.*\Z"):
            read_contenders(methods)


@pytest.mark.parametrize(
    ("methods", "message"),
    [
        ("lda", "list of names"),
        ({}, "list of names"),
        ([{"method": "lda"}], "list of names"),
        (["lda", "lda"], "'lda' twice"),
        (["logistic"], "Did you mean 'logit'"),
        ({1: "lda"}, "must be text"),
        ({"a": {"cost": 1}}, r"methods\['a'\].*key 'method'"),
        ({"a": {"method": "svm", "C": 1}}, "Did you mean 'cost'"),
        ({"a": {"method": "svm", "param_grid": {}}}, "Did you mean 'grid'"),
        ({"a": {"method": "svm", "grid": {"gama": [1]}}}, "Did you mean 'gamma'"),
        ({"a": {"method": "svm", "grid": {"cost": [1, -1]}}}, "cost must be"),
        ({"a": {"method": "svm", "grid": {"cost": [1]}, "cost": 2}}, "Give it once"),
        ({"a": {"method": "svm", "grid": "auto"}}, "'default'"),
        ({"a": {"method": "svm", "grid": "default", "folds": [0, 1]}}, "must be a number"),
        ({"a": {"method": "svm", "grid": "default", "metric": "eror"}}, "Did you mean 'error'"),
        ({"a": {"method": "lda", "folds": 5}}, "Without a 'grid'"),
        ({"a": {"method": "lda", "subset": "x > 1"}}, "same for all methods"),
    ],
)
def test_mistakes_are_named(methods, message):
    with pytest.raises(DiscrimError, match=message):
        read_contenders(methods)
