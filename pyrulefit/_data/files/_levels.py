"""Factors: their levels, and the order of those."""

import re
import unicodedata
from collections import Counter
from collections.abc import Collection, Iterable
from contextlib import suppress

import pandas as pd

from pyrulefit._data.errors import InputWarning
from pyrulefit._data.files._column import Column, listing, spell
from pyrulefit._data.files._faults import ColumnError, SpellingWarning, option, with_options
from pyrulefit._data.files._options import ColumnOptions

# In codes this short, letter case can carry meaning, as in the genotypes AA, Aa and aa.
_SHORT_CODE = 2


def from_codes(column: Column, codes: pd.Series, options: ColumnOptions) -> pd.Series:
    """A factor whose levels are the codes' labels, where they have any."""
    names = {code: column.value_labels.get(code, spell(code)) for code in sorted(codes.unique())}
    uses = Counter(names.values())
    levels = {
        code: name if uses[name] == 1 else f"{name} ({spell(code)})" for code, name in names.items()
    }
    return factor(column, codes.map(levels), list(levels.values()), options, column.ordinal)


def from_text(column: Column, texts: pd.Series, options: ColumnOptions) -> pd.Series:
    """A factor of texts, which only a list or their leading numbers can put in order."""
    levels = in_natural_order(list(texts.unique()))
    if options.ordered and options.order is None and not all(x[0].isdigit() for x in levels):
        raise ColumnError(
            f"Column {column.name!r} is to be ordered, but the file gives no order for "
            f"{listing(levels)}.",
            with_options("List its levels in the {ordered} option, from low to high."),
        )
    return factor(column, texts, levels, options, ordered=False)


def factor(
    column: Column, texts: pd.Series, levels: list[str], options: ColumnOptions, ordered: bool
) -> pd.Series:
    """A factor with the given levels, unless the options list others.

    The first level is a model's reference. Only some formats store an order, so that of an
    unordered factor is not used: the same table would give another fit in another format. R is
    the exception, since its users choose the reference by that order.
    """
    ordered = options.ordered or (ordered and not options.categorical)
    levels = levels if ordered or column.level_order == "stored" else in_natural_order(levels)
    if options.order is not None:
        levels = list(dict.fromkeys(options.order))
        if not options.verbatim:
            texts = texts.astype(object)
            texts = texts.replace(other_spellings(texts.unique(), levels))
        listed = texts.isin(levels)
        if not listed.all():
            row, given = listed.idxmin(), option("ordered" if ordered else "categorical")
            raise ColumnError(
                f"Column {column.name!r} has the level {texts[row]!r} in {column.row_word} {row}, "
                "which the " + given + " option does not list.",
                with_options("Add it there, or to the {missing_codes} option.")
                + column.as_gap(texts[row]),
            )
    return texts.astype(object).astype(pd.CategoricalDtype(levels, ordered=ordered))


def order_is_lost(column: Column, levels: list[str]) -> InputWarning:
    return InputWarning(
        f"Column {column.name!r} is ordered, but Parquet stores the order only of levels that are "
        f"text. It was read as {listing(levels)}, from low to high.",
        with_options("Name it in the {ordered} option to confirm that, or list its levels there."),
    )


def refuse_partial_labels(column: Column, codes: pd.Series) -> None:
    """Raise if only some codes have a label, which could mark a gap, an extreme or a group."""
    labelled = codes.isin(list(column.value_labels))
    if labelled.any() and not labelled.all():
        row = labelled.idxmax()
        raise ColumnError(
            f"{column.holds(row)}, labelled {column.value_labels[codes[row]]!r}, but "
            f"{spell(codes[labelled.idxmin()])} has no label.",
            with_options(
                "If the labelled codes stand for gaps, add them to the {missing_codes} option. "
                "Otherwise name the column in the {numeric}, {categorical} or {ordered} option."
            )
            + column.as_gap(codes[row]),
        )


def merge_spellings(column: Column, texts: pd.Series, notes: list[InputWarning]) -> pd.Series:
    """Give texts that differ only in case, spacing or a full stop their commonest spelling."""
    counts = texts.value_counts().to_dict()
    spellings: dict[str, list[str]] = {}
    for text in sorted(counts, key=lambda text: (-counts[text], text)):
        spellings.setdefault(_plain_spelling(text), []).append(text)
    respelt = {text: group[0] for group in spellings.values() for text in group[1:]}
    for text, usual in respelt.items():
        if _is_short_code(text):
            raise ColumnError(
                f"{column.holds((texts == text).idxmax())}, and {usual!r} elsewhere.",
                with_options(
                    "Spell them alike if they are one level, or name the column in the "
                    "{verbatim} option."
                ),
            )
    if respelt:
        notes.append(
            SpellingWarning(
                f"Column {column.name!r}: {listing(list(respelt))} read as "
                f"{listing(list(respelt.values()))}.",
                with_options(
                    "To keep such spellings apart, name the column in the {verbatim} option."
                ),
            )
        )
        return texts.map(lambda text: respelt.get(text, text))
    return texts


def other_spellings(texts: Iterable[str], known: Collection[str]) -> dict[str, str]:
    """The texts that differ from one known word only in case, spacing or a full stop."""
    words = {_plain_spelling(word): word for word in known if not _is_short_code(word)}
    return {
        text: words[plain]
        for text in texts
        if text not in known and (plain := _plain_spelling(text)) in words
    }


def has_lookalikes(levels: Collection[str]) -> bool:
    return len(set(map(_plain_spelling, levels))) < len(levels)


def _plain_spelling(text: str) -> str:
    return unicodedata.normalize("NFKC", " ".join(text.split())).casefold().removesuffix(".")


def _is_short_code(text: str) -> bool:
    return len(text) <= _SHORT_CODE and text.casefold() != "no"


def in_natural_order(levels: list[str]) -> list[str]:
    """Numbers by size, and words alphabetically, with "5 mg" before "10 mg"."""
    levels = sorted(levels, key=_natural_key)
    with suppress(ValueError):
        return sorted(levels, key=float)
    return levels


def _natural_key(text: str) -> tuple[list[str | float], str]:
    pieces = re.split(r"([0-9]+(?:\.[0-9]+)?)", text.casefold())
    return [float(piece) if position % 2 else piece for position, piece in enumerate(pieces)], text
