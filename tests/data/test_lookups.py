import pandas as pd
from hypothesis import given, settings
from hypothesis import strategies as st

from ktmodels.data.lookups import rows_in

PAIRS = st.tuples(*[st.sampled_from(["", "a", "b", "007", "é"])] * 2)


@settings(max_examples=40, deadline=None, derandomize=True)
@given(st.lists(PAIRS), st.lists(PAIRS, unique=True))
def test_a_row_is_found_only_where_both_texts_agree(wanted, known):
    table, other = (pd.DataFrame(rows, columns=["x", "y"], dtype="str") for rows in (wanted, known))
    expected = [known.index(pair) if pair in known else -1 for pair in wanted]
    assert rows_in(table, other, ["x", "y"]).tolist() == expected
