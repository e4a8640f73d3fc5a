import numpy as np
import pandas as pd
import pytest
from pandas.testing import assert_frame_equal

import discrim
from discrim import DiscrimError, DiscrimWarning

FORMULA = "ill ~ age + site + size"


@pytest.mark.parametrize(("column", "label"), [("site", "north"), ("ill", "Yes")])
def test_labels_that_differ_only_in_case_or_spaces(fit, complete, column, label):
    rows = complete.index[complete[column] == label][::2]
    complete.loc[rows, column] = f"{label.upper()} "
    with pytest.warns(DiscrimWarning, match=f"'{label}' and '{label.upper()} '"):
        fit("ill ~ age + site", complete)


def test_unused_levels(fit, method, complete):
    site = pd.Categorical(complete["site"], ["north", "nowhere", "Östra", "South"])
    model = fit(FORMULA, complete.assign(site=site))
    # e1071 keeps the empty column, which counts in the default gamma.
    options = {"gamma": 1 / 7} if method == "svm" else {}
    assert_frame_equal(model.predict_proba(), fit(FORMULA, complete, **options).predict_proba())


def test_a_level_unseen_in_training(fit, complete):
    model = fit(FORMULA, complete)
    with pytest.raises(DiscrimError, match=r"(?s)(?=.*site)(?=.*'West')"):
        model.predict(complete.assign(site="West"))


def test_a_rare_level_aborts_no_resampling(method, fit, one_setting, complete):
    # QDA needs each level in each class, so there a level is rare when a class has it once.
    rare = complete.groupby("ill").head(1).index if method == "qda" else [7]
    complete.loc[rare, "site"] = "West"
    with discrim.errors.collected_warnings():
        model = fit("ill ~ age + site", complete)
        held_out = discrim.cross_validate(model, folds=5, seed=1).predicted
        tuned = discrim.tune("ill ~ age + site", complete, method, grid=one_setting, seed=1)
    assert held_out.notna().all()
    assert np.isfinite(tuned.performances["error"]).all()


def test_new_data_is_matched_by_label_and_name(fit, complete):
    model = fit(FORMULA, complete)
    rows = complete[complete["site"] != "north"]
    shuffled = rows.assign(
        site=pd.Categorical(rows["site"], ["South", "unused", "Östra"]),
        size=rows["size"].astype(str),
        extra=pd.Timestamp("2020-01-01"),
    ).iloc[:, ::-1]
    assert_frame_equal(model.predict_proba(shuffled), model.predict_proba().loc[rows.index])
