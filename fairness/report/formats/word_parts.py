"""The parts of a Word file that python-docx has no interface for: list numbering and footnotes."""

from docx.document import Document as WordFile
from docx.opc.constants import CONTENT_TYPE, RELATIONSHIP_TYPE
from docx.opc.packuri import PackURI
from docx.oxml import parse_xml
from docx.oxml.ns import nsdecls, qn
from docx.parts.story import StoryPart
from docx.shared import Pt
from docx.text.paragraph import Paragraph

from fairness.report.formats.word_styles import create_element

LIST_INDENT = 18  # points for each level
LIST_LEVEL_COUNT = 9  # Word's limit
SEPARATORS = {-1: "separator", 0: "continuationSeparator"}  # by footnote ID


def add_numbering(file: WordFile, is_ordered: bool, start: int) -> int:
    """Add the numbering of one list to `file`, counted from `start` if `is_ordered`, and return its ID."""
    numbering = file.part.numbering_part.element
    definition_id = 1 + max(map(int, numbering.xpath("w:abstractNum/@w:abstractNumId")))
    levels = "".join(
        f'<w:lvl w:ilvl="{level}"><w:start w:val="{start}"/><w:numFmt w:val="{"decimal" if is_ordered else "bullet"}"/>'
        f'<w:lvlText w:val="{f"%{level + 1}." if is_ordered else "•"}"/><w:pPr>'
        f'<w:ind w:left="{Pt(LIST_INDENT * (level + 1)).twips}" w:hanging="{Pt(LIST_INDENT).twips}"/></w:pPr></w:lvl>'
        for level in range(LIST_LEVEL_COUNT)
    )
    definition = parse_xml(f'<w:abstractNum {nsdecls("w")} w:abstractNumId="{definition_id}">{levels}</w:abstractNum>')
    numbering.find(qn("w:num")).addprevious(definition)
    return numbering.add_num(definition_id).numId


def set_numbering(paragraph: Paragraph, numbering_id: int, level: int) -> None:
    """Make `paragraph` an entry of the list `numbering_id`, at the zero-based nesting `level`."""
    properties = paragraph._p.get_or_add_pPr().get_or_add_numPr()
    properties.get_or_add_ilvl().val = min(level, LIST_LEVEL_COUNT - 1)
    properties.get_or_add_numId().val = numbering_id


class Footnotes:
    def __init__(self, file: WordFile) -> None:
        separators = "".join(
            f'<w:footnote w:type="{kind}" w:id="{footnote_id}"><w:p><w:r><w:{kind}/></w:r></w:p></w:footnote>'
            for footnote_id, kind in SEPARATORS.items()
        )
        element = parse_xml(f"<w:footnotes {nsdecls('w', 'r')}>{separators}</w:footnotes>")
        self._part = StoryPart(PackURI("/word/footnotes.xml"), CONTENT_TYPE.WML_FOOTNOTES, element, file.part.package)
        file.part.relate_to(self._part, RELATIONSHIP_TYPE.FOOTNOTES)
        file.settings.element.find(qn("w:compat")).addprevious(properties := create_element("footnotePr"))
        properties.extend(create_element("footnote", id=footnote_id) for footnote_id in SEPARATORS)

    def add_footnote(self, paragraph: Paragraph) -> Paragraph:
        """Append a footnote mark to `paragraph`, and return the new footnote's paragraph."""
        footnote_id = len(self._part.element) - len(SEPARATORS) + 1
        self._part.element.append(footnote := create_element("footnote", id=footnote_id))
        footnote.append(create_element("p"))
        note = Paragraph(footnote[0], self._part)
        marks = create_element("footnoteReference", id=footnote_id), create_element("footnoteRef")
        for run, mark in zip((paragraph.add_run(), note.add_run()), marks, strict=True):
            run.font.superscript = True
            run._r.append(mark)
        note.add_run(" ")
        return note
