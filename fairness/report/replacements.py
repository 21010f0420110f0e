"""Replaces generated sentences with the publisher's.

A replacement quotes the sentence that it replaces. A changed finding changes that sentence, so a stale replacement
matches nothing and is never printed.
"""

import difflib
import html
import re
import unicodedata
from collections.abc import Iterable, Iterator

import lxml.html
from lxml.html import HtmlElement

from fairness.settings.report import SentenceReplacement

NOT_REPLACED = "A sentence of [report] was not replaced:"
BLOCKS = "//main//*[self::p or self::li or self::caption or self::figcaption][not(.//p or .//li)]"
TOKEN = re.compile(r"<[^>]*>|&\w+;|.", re.DOTALL)
TERMINATORS = (".", "?", "!", ":")
SENTENCE_BOUNDARY = re.compile(r"([.?!:][”’)]*|</b>)(\s|<[^>]*>)*\Z")  # bold text is a label
# Text that is copied from a PDF, or typed again, differs from the page in these characters and in whitespace.
EQUIVALENTS = str.maketrans("‘’“”–—−", "''\"\"---", "\u2060")


def replace_sentence(trees: Iterable[HtmlElement], replacement: SentenceReplacement, markup: str) -> str | None:
    """Replace the original of `replacement` in `trees` with `markup`. Return a warning if it was not replaced."""
    blocks = [block for tree in trees for block in tree.xpath(BLOCKS)]
    blocks = [block for block in blocks if replacement.comparison in (None, _get_comparison(block))]
    original = _fold_text(replacement.original)
    candidates = [block for block in blocks if original in _fold_text(block.text_content())]
    edits = {block: edited for block in candidates if (edited := _replace_in_block(block, original, markup))}
    quoted = f'{NOT_REPLACED} "{" ".join(replacement.original.split())}"'
    if not edits:
        closest = difflib.get_close_matches(replacement.original, _list_sentences(blocks), n=1, cutoff=0.4)
        return (
            f"{quoted} is not in the chapter, so the finding behind it has changed or it is misquoted."
            + "".join(f' The chapter has "{sentence}"' for sentence in closest)
            + " Check the finding, and update `original` and `replacement`."
        )
    if len(comparisons := set(map(_get_comparison, edits)) - {""}) > 1:
        return f"{quoted} is under several comparisons ({', '.join(sorted(comparisons))}). Name one as `comparison`."
    for block, edited in edits.items():
        element = lxml.html.fragment_fromstring(edited, create_parent="p")
        block.text, block[:] = element.text, element[:]
    return None


def _get_comparison(block: HtmlElement) -> str:
    return block.xpath("string(ancestor-or-self::*[@data-comparison][1]/@data-comparison)")


def _fold_text(text: str) -> str:
    return "".join(unicodedata.normalize("NFKC", text).translate(EQUIVALENTS).split())


def _list_sentences(blocks: Iterable[HtmlElement]) -> Iterator[str]:
    for block in blocks:
        yield from re.split(r"(?<=[.?!]) (?=[A-Z])", " ".join(block.text_content().split()))


def _replace_in_block(block: HtmlElement, original: str, markup: str) -> str | None:
    """Return the inner HTML of `block` with `markup` for the folded `original`; None unless that is whole sentences."""
    tokens = TOKEN.findall(lxml.html.tostring(block, encoding="unicode", with_tail=False))[1:-1]
    folded = ["" if token[0] == "<" else _fold_text(html.unescape(token)) for token in tokens]
    token_indices = [index for index, text in enumerate(folded) for _ in text]
    for match in re.finditer(re.escape(original), "".join(folded)):
        start, end = token_indices[match.start()], token_indices[match.end() - 1] + 1
        before, after = "".join(tokens[:start]), "".join(tokens[end:])
        starts_sentence = match.start() == 0 or SENTENCE_BOUNDARY.search(before)
        ends_sentence = original.rstrip("\"')").endswith(TERMINATORS) and not after[:1].isalnum()
        if starts_sentence and (ends_sentence or match.end() == len(token_indices)):
            tags = "".join(token for token in tokens[start:end] if token[0] == "<")
            unmatched_tags = re.sub(r"<(\w+)[^>]*></\1>|<br>", "", tags)  # of elements that extend beyond the match
            closing, opening = re.split(r"(?=<\w)|\Z", unmatched_tags, maxsplit=1)
            return f"{before}{closing}{markup}{opening}{after}" or " "
    return None
