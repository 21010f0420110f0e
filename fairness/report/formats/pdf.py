"""A tagged PDF (PDF/UA-1), rendered by WeasyPrint."""

import contextlib
import io
import platform
import re
from typing import Any

from lxml.html import HtmlElement
lazy import weasyprint
lazy from fontTools.ttLib import TTFont
lazy from weasyprint.urls import URLFetcher, URLFetcherResponse

from fairness.report.document import Document, format_refused_address
from fairness.report.fonts import SANS, SERIF
from fairness.report.formats.html import add_stylesheet, serialise_html

INSTALL_COMMANDS = {
    "debian": "sudo apt-get install libpango-1.0-0 libpangoft2-1.0-0 libharfbuzz-subset0",
    "fedora": "sudo dnf install pango",
    "suse": "sudo zypper install libpango-1_0-0",
    "arch": "sudo pacman -S pango",
    "alpine": "apk add pango",
    "Darwin": 'brew install pango && export DYLD_FALLBACK_LIBRARY_PATH="$(brew --prefix)/lib"',
    "Windows": "install MSYS2, then run in its shell: pacman -S mingw-w64-ucrt-x86_64-pango",
}
DEFAULT_INSTALL_COMMAND = "conda install -c conda-forge pango"
# Pango would break a line after the point of ".05", the first bar of "|d|" and the hyphen of "T-score".
NO_BREAK_AFTER = re.compile(r"(?<!\d)\.(?=\d)|\|(?! )|^-(?=score)")
PDF_VARIANT = "pdf/ua-1"
FIGURE_SCHEME = "figure:"  # the scheme of a figure's URL; a data URL would take WeasyPrint longer to parse


class NoPangoError(Exception):
    """WeasyPrint cannot load the system's text library."""


def get_install_command() -> str:
    """Return the command that installs Pango on this operating system."""
    systems = [platform.system()]
    with contextlib.suppress(OSError):
        release = platform.freedesktop_os_release()
        systems += [release.get("ID", ""), *release.get("ID_LIKE", "").split()]
    return next((INSTALL_COMMANDS[system] for system in systems if system in INSTALL_COMMANDS), DEFAULT_INSTALL_COMMAND)


def write_pdf(document: Document) -> bytes:
    """Return `document` as a PDF. Raise NoPangoError if WeasyPrint cannot be imported."""
    try:
        with contextlib.redirect_stdout(io.StringIO()):  # WeasyPrint prints its own instructions before it fails
            page_class = weasyprint.HTML  # resolves the lazy import, which loads Pango
    except OSError as error:
        raise NoPangoError(
            f"The PDF was not written, since the Pango library could not be loaded: {error}\n"
            f"To install it: {get_install_command()}\n"
            "Then run `fairness render` on the report directory, which refits no model."
        ) from None
    tree = add_stylesheet(document, lambda face: face.path.as_uri())
    _insert_word_joiners(tree)
    _move_spaces_inward(tree)
    for image in tree.xpath("//img[@data-figure]"):
        image.set("src", FIGURE_SCHEME + image.get("data-figure"))
    # With `base_url`, a relative URL reaches the fetcher, which reports it.
    page = page_class(string=serialise_html(tree), base_url="chapter:/", url_fetcher=_create_url_fetcher(document))
    rendering = page.render(pdf_variant=PDF_VARIANT)
    rendering.fonts = _EmbeddedFonts()
    return bytes(rendering.write_pdf(pdf_variant=PDF_VARIANT))


class _EmbeddedFonts(dict[Any, Any]):
    """WeasyPrint's fonts of one PDF, which it adds after shaping the text.

    Their layout tables are removed at that point, since fontTools takes 0.3 s for each font to parse and discard them.
    """

    def __setitem__(self, key: Any, font: Any) -> None:
        if font.family in (SANS, SERIF) and font.index == 0:
            file = TTFont(io.BytesIO(font.file_content), fontNumber=0, recalcTimestamp=False)
            for table in {"GDEF", "GPOS", "GSUB"}.intersection(file.keys()):
                del file[table]
            file.save(content := io.BytesIO())
            font.file_content = content.getvalue()
        super().__setitem__(key, font)


def _insert_word_joiners(tree: HtmlElement) -> None:
    for text in tree.xpath("//p//text() | //li//text() | //td[@class='text']/text()"):
        setattr(text.getparent(), "tail" if text.is_tail else "text", NO_BREAK_AFTER.sub("\\g<0>\u2060", text))


def _move_spaces_inward(tree: HtmlElement) -> None:
    """When only the space before an element overflows a line, WeasyPrint breaks that line after its first word."""
    for text in tree.xpath("(//p | //li)/text()[following-sibling::node()[1][text()]]"):
        if text.endswith(" "):
            parent = text.getparent()
            following = parent.getnext() if text.is_tail else parent[0]
            setattr(parent, "tail" if text.is_tail else "text", text[:-1])
            following.text = f" {following.text or ''}"


def _create_url_fetcher(document: Document) -> Any:
    """Return a URL fetcher that serves only data URLs and the figures and font files of `document`."""
    fonts = {face.path.as_uri() for face in document.fonts.faces}

    class Fetcher(URLFetcher):  # type: ignore[misc]  # WeasyPrint has no annotations
        def fetch(self, url: str, headers: dict[str, str] | None = None) -> Any:
            """Return the response for an allowed `url`; otherwise record a warning and raise ValueError."""
            if figure := document.figures.get(url.removeprefix(FIGURE_SCHEME)):
                return URLFetcherResponse(url, figure.picture.svg.encode(), {"Content-Type": "image/svg+xml"})
            if url in fonts or url.startswith("data:"):
                return super().fetch(url, headers)
            document.messages.append(format_refused_address(url))
            raise ValueError(format_refused_address(url))

    return Fetcher()
