"""Tables and texts written as R code, so that R gets every bit, name and level as it is."""

import json

import pandas as pd


def r_vector(values):
    return f"c({', '.join(float(value).hex() for value in values)})"


def r_texts(texts):
    return f"c({', '.join(json.dumps(str(text), ensure_ascii=False) for text in texts)})"


def r_column(values):
    if pd.api.types.is_bool_dtype(values):
        return f"{r_vector(values)} == 1"
    if pd.api.types.is_numeric_dtype(values):
        return r_vector(values)
    factor = values.astype("category").cat
    return (
        f"factor({r_vector(factor.codes)}, seq_len({len(factor.categories)}) - 1, "
        f"{r_texts(factor.categories)}, ordered = {str(factor.ordered).upper()})"
    )


def r_frame(frame):
    columns = ",\n".join(r_column(values) for _, values in frame.items())
    return f"list2DF(setNames(list({columns}), {r_texts(frame.columns)}))"
