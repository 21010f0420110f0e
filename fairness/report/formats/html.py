"""A self-contained HTML page, with embedded styles, fonts and figures."""

import base64
import copy
import io
import re
import string
from collections.abc import Callable, Mapping

import lxml.html
from lxml.html import HtmlElement
from lxml.html import builder as tag
from markupsafe import escape
lazy from fontTools import subset
lazy from fontTools.ttLib import TTFont

from fairness.report.document import Document
from fairness.report.fonts import Face

# Whatever a template names, the browser fetches nothing and runs nothing.
CONTENT_SECURITY_POLICY = "default-src 'none'; img-src data:; font-src data:; style-src 'unsafe-inline'"


def add_stylesheet(document: Document, get_font_url: Callable[[Face], str]) -> HtmlElement:
    """Return a copy of the tree of `document` with its stylesheet. `get_font_url` gives each face's URL."""
    faces = "".join(
        f'@font-face {{ font-family: "{face.family}"; font-weight: {face.weight}; '
        f'font-style: {"italic" if face.italic else "normal"}; src: url("{get_font_url(face)}") }}\n'
        for face in document.fonts.faces
    )
    tree = copy.deepcopy(document.tree)
    if tree.find("head") is None:
        tree.insert(0, tag.HEAD())
    tree.find("head").append(tag.STYLE(document.css + faces))
    return tree


def serialise_html(tree: HtmlElement) -> str:
    """Return `tree` as HTML5 source."""
    return lxml.html.tostring(tree, doctype="<!DOCTYPE html>", encoding="unicode")


def write_html(documents: Mapping[str, Document]) -> dict[str, bytes]:
    """Return each of `documents` as one HTML file, by name. They share their font subsets, which are slow to make."""
    first = next(iter(documents.values()))
    texts = [document.tree.text_content() for document in documents.values()]
    characters = "".join((string.digits, first.css, *texts, *(figure.picture.svg for figure in first.figures.values())))
    font_urls = {face: _encode_font_subset(face, characters) for face in first.fonts.faces}
    return {name: _write_page(document, font_urls) for name, document in documents.items()}


def _write_page(document: Document, font_urls: Mapping[Face, str]) -> bytes:
    tree = add_stylesheet(document, font_urls.__getitem__)
    tree.find("head").insert(0, tag.META({"http-equiv": "Content-Security-Policy", "content": CONTENT_SECURITY_POLICY}))
    _move_footnotes_to_end(tree)
    # A figure is inline, since an SVG in an <img> cannot use the page's fonts.
    inline = []
    for image in tree.xpath("//img[@data-figure]"):
        svg, alt = document.figures[image.get("data-figure")].picture.svg, escape(image.get("alt", ""))
        opening, _, rest = svg[svg.index("<svg") :].partition(">")
        inline.append(f'{opening} role="img" class="figure"><title>{alt}</title>{rest}')
        image.attrib.clear()
        image.set("data-inline", str(len(inline) - 1))
    return re.sub(r'<img data-inline="(\d+)">', lambda match: inline[int(match[1])], serialise_html(tree)).encode()


def _move_footnotes_to_end(tree: HtmlElement) -> None:
    """Replace each footnote in `tree` with a link to a list at the end, since a web page has no page foot."""
    notes = tag.OL(tag.CLASS("footnotes"))
    for number, footnote in enumerate(tree.find_class("footnote"), 1):
        mark = tag.SUP(tag.A(str(number), href=f"#footnote-{number}"))
        mark.tail, footnote.tail = footnote.tail, None
        footnote.getparent().replace(footnote, mark)
        footnote.classes.remove("footnote")
        notes.append(tag.LI(footnote, id=f"footnote-{number}"))
    if len(notes):
        tree.find("body").append(notes)


def _encode_font_subset(face: Face, characters: str) -> str:
    font = TTFont(io.BytesIO(face.path.read_bytes()), recalcTimestamp=False, recalcBBoxes=False, lazy=True)
    options = subset.Options(hinting=False, notdef_outline=True)
    options.drop_tables += ["FFTM", "STAT"]
    subsetter = subset.Subsetter(options)
    subsetter.populate(unicodes={ord(character) for character in set(characters)})
    subsetter.subset(font)
    font.flavor = "woff"
    font.save(content := io.BytesIO())
    return f"data:font/woff;base64,{base64.b64encode(content.getvalue()).decode()}"
