"""The labels of rows that sum up a class, such as "7B average" or "% correct"."""

import re

from ktmodels.data.readers.cells import keyword

_STATISTIC = (
    r"averages?|avg|mean|median|mode|totals?|subtotal|overall|percent(?:age)?|%|(?:in)?correct|wrong|missed"
    r"|count|sd|std|stdev|deviation|variance|difficulty|discrimination|facility|highest|lowest|minimum|range"
    r"|analysis|value|rate|attempted|answered|moyenne|médiane|\w*durchschnitt|klassenschnitt|mittelwert|gesamt|summe"
    r"|promedio|media|média|gemiddelde"
)
# Some of these are also names, so they count only beside a statistic.
_FILLER = (
    r"class|group|grand|year|item|questions?|standard|dev|number|no|#|of|per|the|for|all|students|index|right"
    r"|full|with|success|marks?|points?|scores?|max|min|sum|high|low|pass|passing"
    r"|de|del|della|du|da|la|classe|clase|klasse|grupo|groupe|turma|\S*[0-9]\S*|[a-z]"
)
_SUMMARY_WORD = re.compile(_STATISTIC)
_LABEL_WORD = re.compile(f"{_STATISTIC}|{_FILLER}")


def is_summary(label: str) -> bool:
    words = re.findall(
        r"[%#]|[^\W_]+", re.sub(r"^(top|best|worst) (?:mark|score)s?$", "highest", keyword(label))
    )
    return (
        "@" not in label
        and any(map(_SUMMARY_WORD.fullmatch, words))
        and all(map(_LABEL_WORD.fullmatch, words))
    )
