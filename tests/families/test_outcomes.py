"""The form in which an outcome is given does not change its family."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_array_equal

from family_cases import family_case
from pyrulefit._estimators.base import fitted_of


@pytest.mark.parametrize("form", [pd.Categorical, pd.CategoricalIndex, pd.DataFrame])
@pytest.mark.parametrize("family", ["auto", "ordinal"])
def test_ordered_classes_keep_their_order(form, family):
    case = family_case("ordinal")
    model = case._replace(y=form(case.y)).fit(rules=[], family=family)
    fitted = fitted_of(model).family
    assert (fitted.name, fitted.classes) == ("ordinal", tuple("zyxw"))


def test_an_array_of_scikit_survival_is_a_survival_outcome():
    case = family_case("cox")
    array = np.array(list(zip(case.y["event"], case.y["time"], strict=True)), "?, f8")
    assert_array_equal(case._replace(y=array).fit(rules=[]).coef_, case.fit(rules=[]).coef_)
