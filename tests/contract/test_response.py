import numpy as np
import pandas as pd
import pytest

import discrim
from discrim import DiscrimError, DiscrimWarning

FORMULA = "ill ~ age + dose.mg + site"
RESPONSES = {
    "bool": lambda ill: ill,
    "nullable bool": lambda ill: ill.astype("boolean"),
    "0/1": lambda ill: ill.astype(int),
    "1/2": lambda ill: ill + 1.0,
    "9/10": lambda ill: (ill + 9).astype("Int64"),
    "accents": lambda ill: ill.map({False: "échec", True: "succès"}),
    "object": lambda ill: ill.map({False: "a", True: "B"}).astype(object),
    "categorical": lambda ill: pd.Categorical.from_codes(ill.astype(int), ["z", "a"]),
    "ordered": lambda ill: pd.Categorical.from_codes(ill.astype(int), [3, 1], ordered=True),
    "unused level": lambda ill: pd.Categorical.from_codes(2 * ill.astype(int), list("xyz")),
}


@pytest.mark.parametrize("kind", RESPONSES)
def test_any_labels_give_the_same_fit_and_come_back_as_given(fit, complete, kind):
    plain = fit(FORMULA, complete)
    data = complete.assign(ill=RESPONSES[kind](complete["ill"] == "Yes"))
    model = fit(FORMULA, data)
    np.testing.assert_array_equal(model.predict_proba(), plain.predict_proba())
    assert model.predict().dtype == data["ill"].dtype
    assert ((model.predict() == data["ill"]) == (plain.predict() == complete["ill"])).all()
    assert model.confusion(data).error_rate == plain.confusion().error_rate
    assert len(model.classes) == 2


def test_text_is_sorted_as_r_sorts_it(fit, clinic):
    assert fit(FORMULA, clinic).classes == ["no", "Yes"]


def test_logit_names_the_event_and_says_when_it_is_multinomial(clinic):
    assert "Yes" in str(discrim.discriminate(FORMULA, clinic, "logit"))
    assert "multinomial" in str(discrim.discriminate("stage ~ age", clinic, "logit")).lower()


def test_an_expression_as_the_response(fit, complete):
    model = fit('stage != "well" ~ age + dose.mg', complete)
    plain = fit("y ~ age + dose.mg", complete.assign(y=complete["stage"] != "well"))
    pd.testing.assert_frame_equal(model.predict_proba(), plain.predict_proba())
    assert model.confusion(complete).error_rate == plain.confusion().error_rate


def test_one_class(enter, clinic):
    with pytest.raises(DiscrimError, match="'ill' has only the class 'no'"):
        enter(FORMULA, clinic[clinic["ill"] == "no"])


def test_numbers_that_are_not_whole(enter, clinic):
    with pytest.raises(DiscrimError, match=r"'dose\.mg' must hold class labels.*0\.91"):
        enter("dose.mg ~ age", clinic)


def test_proportions_with_weights_count_trials(complete):
    grouped = complete.assign(ill=complete["ill"] == "Yes").groupby("age")["ill"]
    grouped = grouped.agg(["mean", "size"]).reset_index()
    counts = discrim.discriminate("mean ~ age", grouped, "logit", weights="size")
    rows = discrim.discriminate("ill ~ age", complete, "logit")
    np.testing.assert_array_equal(counts.confusion().table, rows.confusion().table)
    np.testing.assert_array_equal(counts.confusion(grouped).table, rows.confusion().table)
    assert counts.wilks_lambda == pytest.approx(rows.wilks_lambda, rel=1e-12)


@pytest.mark.filterwarnings("ignore::discrim.errors.SeparationWarning")
def test_a_class_of_one_row(fit, method, complete):
    complete.loc[5, "ill"] = "perhaps"
    if method == "qda":
        with pytest.raises(DiscrimError, match="'perhaps'"):
            fit("ill ~ age + dose.mg", complete)
        return
    with pytest.warns(DiscrimWarning, match="'perhaps' of 'ill' has a single row"):
        model = fit("ill ~ age + dose.mg", complete)
    assert np.isfinite(model.predict_proba()).all(axis=None)
    assert "perhaps" in str(model.summary(full=True))


def test_a_new_class_in_new_data_counts_as_missed(fit, complete):
    model = fit(FORMULA, complete)
    complete.loc[:9, "ill"] = "perhaps"
    assert model.confusion(complete).by_class.loc["perhaps", ["n", "recall"]].tolist() == [10, 0]
