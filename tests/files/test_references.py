import pandas as pd
from pandas.testing import assert_frame_equal

from pyrulefit._data.references import with_usual_references
from pyrulefit._data.schema import Schema


def test_only_an_alphabetical_order_changes_and_every_row_keeps_its_level():
    cells = ["a", "b", "c", "c", "c", "d", None]
    table = pd.DataFrame(
        {
            "text": cells,
            "chosen": pd.Categorical(cells, list("badc")),
            "ordered": pd.Categorical(cells, ordered=True),
            "two": ["no", *["yes"] * 6],
            "number": range(7),
        }
    )
    before = Schema.infer(table)
    after, x = with_usual_references(before, before.encode(table), table).values()
    assert after.columns[0].levels == ("c", "a", "b", "d")
    assert after.columns[1:] == before.columns[1:]
    assert_frame_equal(
        after.decode(x).astype(object), before.decode(before.encode(table)).astype(object)
    )
