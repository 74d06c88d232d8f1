"""Question text without the HTML that some exports leave in it."""

import html
import re

# Only known tags go, because "a <b and c> d" is also mathematics.
_BREAK = re.compile(r"</?(?:br|p|div|li|ul|ol)(?: +[a-z-]+=[^<>]*)? */?>", re.IGNORECASE)
_STYLE = re.compile(r"</?(?:b|i|u|em|strong|span|sub|sup|latex|code)(?: +[a-z-]+=[^<>]*)?>", re.IGNORECASE)


def plain_text(markup: str) -> str:
    text = _BREAK.sub(" ", markup.replace("<sup>", "^"))
    return " ".join(html.unescape(_STYLE.sub("", text)).split())
