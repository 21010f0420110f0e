"""The chapter's fonts, in priority order: the publisher's, the bundled ones, then system fallbacks."""

import logging
import unicodedata
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cache, cached_property
from pathlib import Path

from matplotlib import font_manager
from matplotlib.ft2font import FT2Font, LoadFlags

from fairness.errors import InputError
from fairness.resources import get_resource_directory
from fairness.settings.report import ReportSettings

SERIF, SANS = "Source Serif 4", "Source Sans 3"


@dataclass(frozen=True)
class Face:
    path: Path
    family: str
    weight: int
    italic: bool


def read_face(path: Path) -> Face:
    """Read the family, weight and style of the font file at `path`."""
    try:
        entry = font_manager.ttfFontProperty(FT2Font(str(path)))
    except (RuntimeError, OSError, NotImplementedError) as error:
        raise InputError(f"{path} cannot be read as a font ({error}). Name a TrueType or OpenType file.") from None
    weight = font_manager.weight_dict.get(str(entry.weight), entry.weight)
    return Face(path.resolve(), entry.name, int(weight), entry.style != "normal")


@contextmanager
def suppress_font_warnings() -> Iterator[None]:
    """Silence matplotlib's warning for each missing weight and glyph. The chapter reports missing glyphs once."""
    logger = logging.getLogger(font_manager.__name__)
    level = logger.level
    logger.setLevel(logging.ERROR)
    try:
        with warnings.catch_warnings():
            warnings.filterwarnings("ignore", "Glyph .* missing")
            yield
    finally:
        logger.setLevel(level)


@cache
def _open_font(path: str) -> FT2Font:
    return FT2Font(path)


@cache
def _measure_advance(path: str, character: str) -> float:
    """Return the advance width of `character` in ems. A missing glyph counts as 1 em, the width of an ideograph."""
    font = _open_font(path)
    if not font.get_char_index(ord(character)):
        return 1.0
    return font.load_char(ord(character), LoadFlags.NO_SCALE).horiAdvance / font.units_per_EM


class Fonts:
    """`faces` are the font files to embed. `text` and `heading` list families in priority order."""

    def __init__(self, settings: ReportSettings, base_directory: Path) -> None:
        files = [base_directory / file for file in settings.font_files]
        self.bundled = [read_face(path) for path in sorted(get_resource_directory("templates").glob("fonts/*.ttf"))]
        self.faces = [*map(read_face, files), *self.bundled]
        registered_paths = {entry.fname for entry in font_manager.fontManager.ttflist}
        for face in self.faces:
            if str(face.path) not in registered_paths:
                font_manager.fontManager.addfont(str(face.path))
        known = set(font_manager.fontManager.get_font_names())
        self.unknown = [name for name in (settings.text_font, settings.heading_font) if name and name not in known]
        publisher_families = [face.family for face in self.faces[: len(files)]]
        self.text = list(dict.fromkeys(filter(None, (settings.text_font, SERIF, SANS, *publisher_families))))
        self.heading = list(dict.fromkeys(filter(None, (settings.heading_font, SANS, *publisher_families))))

    @staticmethod
    def _find_font_file(family: str, weight: int = 400) -> str:
        with suppress_font_warnings():
            return str(font_manager.findfont(font_manager.FontProperties(family=[family], weight=weight)))

    @cached_property
    def _table_fonts(self) -> dict[bool, str]:
        family = next(family for family in self.heading if family not in self.unknown)
        return {False: self._find_font_file(family), True: self._find_font_file(family, 600)}

    def width(self, text: str, size: float, bold: bool = False) -> float:
        """Return the width in points of `text` in the table and figure font, at `size` and optionally `bold`."""
        path = self._table_fonts[bold]
        return size * sum(_measure_advance(path, character) for character in text)

    def add_fallback_families(self, text: str) -> str:
        """Append the system families that `text` needs to `heading`, and return the characters that no font has."""
        missing = {c for c in set(text) if not c.isascii() and unicodedata.category(c)[0] not in "CZ"}
        for path in (self._table_fonts[False], *(str(face.path) for face in self.faces)):
            missing -= _find_covered_characters(path, missing)
        installed = font_manager.fontManager.ttflist if missing else []
        for entry in sorted(installed, key=lambda entry: ("Sans" not in entry.name, entry.name, entry.fname)):
            is_usable = not entry.name.startswith("Last Resort") and Path(entry.fname).is_file()
            if is_usable and (covered := _find_covered_characters(entry.fname, missing)):
                self.heading.append(entry.name)
                missing -= covered
        return "".join(sorted(missing))


def _find_covered_characters(path: str, characters: set[str]) -> set[str]:
    if not characters:
        return set()
    font = FT2Font(path)
    return {character for character in characters if font.get_char_index(ord(character))}
