"""Embeds the bundled fonts in the Word file, since its column widths are measured in them."""

import uuid
from collections.abc import Iterable

from docx.document import Document as WordFile
from docx.opc.constants import RELATIONSHIP_TYPE
from docx.opc.oxml import serialize_part_xml
from docx.opc.packuri import PackURI
from docx.opc.part import Part
from docx.oxml import parse_xml
from docx.oxml.ns import qn

from fairness.report.fonts import SANS, SERIF, Face
from fairness.report.formats.word_styles import create_element

CONTENT_TYPE = "application/vnd.openxmlformats-officedocument.obfuscatedFont"
# For a program that ignores embedded fonts: a Word font of similar width, and its generic family.
FALLBACK_FONTS = {SANS: ("Calibri", "swiss"), SERIF: ("Cambria", "roman")}


def embed_fonts(file: WordFile, faces: Iterable[Face]) -> None:
    """Embed `faces` in `file`. Pass only the bundled faces, whose licence allows embedding."""
    part = file.part.part_related_by(RELATIONSHIP_TYPE.FONT_TABLE)
    table, entries = parse_xml(part.blob), {family: create_element("font", name=family) for family in FALLBACK_FONTS}
    table.extend(entries.values())
    for family, (fallback, generic_family) in FALLBACK_FONTS.items():
        entries[family].extend([create_element("altName", val=fallback), create_element("family", val=generic_family)])
    for face in sorted(faces, key=lambda face: (face.italic, face.weight)):  # the order that Word's schema requires
        key = uuid.uuid5(uuid.NAMESPACE_OID, face.path.name)
        part_name = PackURI(f"/word/fonts/{face.path.stem}.odttf")
        font = Part(part_name, CONTENT_TYPE, _obfuscate_font(face, key), part.package)
        style = "Bold" * (face.weight > 400) + "Italic" * face.italic or "Regular"
        entries[face.family].append(entry := create_element(f"embed{style}", fontKey=f"{{{key}}}".upper()))
        entry.set(qn("r:id"), part.relate_to(font, RELATIONSHIP_TYPE.FONT))
    part._blob = serialize_part_xml(table)
    file.settings.element.find(qn("w:zoom")).addnext(create_element("embedTrueTypeFonts"))


def _obfuscate_font(face: Face, key: uuid.UUID) -> bytes:
    """Return the font file of `face` with its first 32 bytes XORed with the reversed `key`, as OOXML requires."""
    content = face.path.read_bytes()
    return bytes(byte ^ mask for byte, mask in zip(content, key.bytes[::-1] * 2, strict=False)) + content[32:]
