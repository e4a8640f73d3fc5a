import numpy as np
import pandas as pd

import discrim


def test_an_updated_selection_is_still_cross_validated_honestly():
    rng = np.random.default_rng(1)
    noise = pd.DataFrame(rng.normal(size=(120, 100))).add_prefix("x").assign(y=["a", "b"] * 60)
    chosen = discrim.stepwise(discrim.discriminate("y ~ .", noise), f_enter=2, f_remove=1).fit
    updated = chosen.update(method="rda")
    fixed = discrim.discriminate(updated.formula, noise, "rda")
    assert discrim.cross_validate(fixed, seed=1).error_rate < 0.35
    assert discrim.cross_validate(updated, seed=1).error_rate > 0.43
