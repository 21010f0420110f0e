"""The styles and the page of the Word file. A publisher restyles the chapter by changing these styles alone."""

from docx.document import Document as WordFile
from docx.enum.style import WD_STYLE_TYPE
from docx.enum.text import WD_ALIGN_PARAGRAPH, WD_TAB_ALIGNMENT, WD_TAB_LEADER
from docx.oxml import OxmlElement, parse_xml
from docx.oxml.ns import nsdecls, qn
from docx.oxml.xmlchemy import BaseOxmlElement
from docx.shared import Pt, RGBColor

from fairness.report.fonts import SANS, SERIF
from fairness.report.table import FONT_SIZE, INDENT, PADDING, TEXT_WIDTH
from fairness.settings.report import ReportSettings

PAPER_SIZES = {"letter": (612.0, 792.0), "a4": (595.3, 841.9)}
TABLE_STYLE = "Chapter Table"

# name: (in the heading font, size, bold, in the chapter's colour, space before, space after, kept with the next)
STYLES = {
    "Normal": (False, 10, False, False, 0, 0, False),
    "Body Text": (False, 10, False, False, 0, 7, False),
    "List Bullet": (False, 10, False, False, 0, 4, False),
    "List Number": (False, 10, False, False, 0, 4, False),
    "Quote": (False, 10, False, False, 0, 7, False),
    "Bibliography": (False, 9.5, False, False, 0, 4, False),
    "Chapter Number": (True, 13, True, True, 36, 0, True),
    "Title": (True, 32, True, True, 0, 6, True),
    "Subtitle": (True, 15, False, False, 0, 18, False),
    "Heading 1": (True, 18, True, True, 24, 8, True),
    "Heading 2": (True, 13, True, True, 16, 5, True),
    "Heading 3": (True, 11, True, False, 11, 3, True),
    "TOC Heading": (True, 13, True, True, 18, 6, True),
    "toc 1": (True, 10.5, True, False, 6, 1, False),
    "toc 2": (True, 10, False, False, 0, 1, False),
    "Verdict": (True, 11, True, False, 4, 7, True),
    "Caption": (True, 9.5, False, False, 12, 5, True),
    "Figure": (True, 9.5, False, False, 0, 2, True),
    "Table Heading": (True, FONT_SIZE, True, False, 2, 2, True),
    "Table Subheading": (True, FONT_SIZE, False, False, 0, 0, True),
    "Table Text": (True, FONT_SIZE, False, False, 1, 0, False),
    "Table Number": (True, FONT_SIZE, False, False, 1, 0, False),
    "Table Note": (True, 8, False, False, 4, 12, False),
    "footnote text": (False, 8, False, False, 0, 2, False),
    "Header": (True, 8.5, False, False, 0, 0, False),
    "Footer": (True, 8.5, False, False, 0, 0, False),
}


def create_element(name: str, /, **attributes: object) -> BaseOxmlElement:
    """Return the WordprocessingML element `name` with `attributes`, all in the w: namespace."""
    return OxmlElement(f"w:{name}", {qn(f"w:{key}"): str(value) for key, value in attributes.items()})


def apply_styles(file: WordFile, settings: ReportSettings) -> None:
    """Set the page layout, paragraph styles and table style of `file` from `settings`."""
    page = file.sections[0]
    width, height = PAPER_SIZES[settings.paper]
    page.page_width, page.page_height = Pt(width), Pt(height)
    page.left_margin = page.right_margin = Pt((width - TEXT_WIDTH) / 2)
    page.top_margin = page.bottom_margin = Pt(68)
    page._sectPr.find(qn("w:pgMar")).addnext(create_element("pgNumType", start=settings.first_page))
    page.different_first_page_header_footer = True
    _apply_paragraph_styles(file, settings)
    _add_table_style(file, settings.colour[1:])


def _apply_paragraph_styles(file: WordFile, settings: ReportSettings) -> None:
    for name, (heading, size, bold, coloured, before, after, keep_with_next) in STYLES.items():
        if name not in file.styles:
            builtin = name in ("Bibliography", "footnote text", "toc 1", "toc 2")
            file.styles.add_style(name, WD_STYLE_TYPE.PARAGRAPH, builtin).base_style = file.styles["Normal"]
        style = file.styles[name]
        # Word prefers a theme's font to a named one, and the default styles define their own borders and tabs.
        for default in style.element.xpath("w:rPr | w:pPr/w:pBdr | w:pPr/w:tabs | w:pPr/w:contextualSpacing"):
            default.getparent().remove(default)
        style.font.name = (settings.heading_font or SANS) if heading else (settings.text_font or SERIF)
        style.font.size, style.font.bold = Pt(size), bold
        style.font.color.rgb = RGBColor.from_string(settings.colour[1:].upper() if coloured else "1B1F23")
        layout = style.paragraph_format
        layout.space_before, layout.space_after, layout.keep_with_next = Pt(before), Pt(after), keep_with_next
        layout.line_spacing = 1.0
    for name in ("toc 1", "toc 2", "Header", "Footer"):
        leader = WD_TAB_LEADER.DOTS if name.startswith("toc") else WD_TAB_LEADER.SPACES
        file.styles[name].paragraph_format.tab_stops.add_tab_stop(Pt(TEXT_WIDTH), WD_TAB_ALIGNMENT.RIGHT, leader)
    for name in ("toc 2", "Quote", "Bibliography"):
        file.styles[name].paragraph_format.left_indent = Pt(16)
    file.styles["Bibliography"].paragraph_format.first_line_indent = Pt(-16)
    file.styles["Table Subheading"].font.italic = True
    file.styles["Table Subheading"].paragraph_format.left_indent = Pt(INDENT)
    file.styles["Table Number"].paragraph_format.alignment = WD_ALIGN_PARAGRAPH.RIGHT


def _add_table_style(file: WordFile, colour: str) -> None:
    margin = round(PADDING * 7)  # in twentieths of a point; under half of the padding, so that no number wraps
    file.styles.add_style(TABLE_STYLE, WD_STYLE_TYPE.TABLE).element.append(
        parse_xml(
            f"<w:tblPr {nsdecls('w')}><w:tblBorders>"
            f'<w:top w:val="single" w:sz="8" w:color="{colour}"/><w:bottom w:val="single" w:sz="8" w:color="{colour}"/>'
            f'</w:tblBorders><w:tblCellMar><w:left w:w="{margin}" w:type="dxa"/><w:right w:w="{margin}" w:type="dxa"/>'
            "</w:tblCellMar></w:tblPr>"
        )
    )
