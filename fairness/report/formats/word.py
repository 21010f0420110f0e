"""The chapter for Word: named styles, real tables, and fields for captions, cross-references and contents."""

import base64
import io
import re
import zipfile
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cached_property
from typing import Any

import docx
from docx.enum.text import WD_ALIGN_PARAGRAPH
from docx.opc.constants import RELATIONSHIP_TYPE
from docx.oxml.ns import qn
from docx.shared import Length, Pt
from docx.table import Table, _Cell
from docx.text.paragraph import Paragraph
from lxml.html import HtmlElement
from PIL import Image, ImageOps

from fairness.report.document import Document
from fairness.report.formats import word_fonts, word_parts, word_styles
from fairness.report.formats.word_styles import create_element
from fairness.report.table import INDENT, TEXT_WIDTH

STYLE_OF_TAG = {"h1": "Title", "h2": "Heading 1", "h3": "Heading 2", "h4": "Heading 3", "h5": "Heading 3"}
STYLE_OF_TAG |= {"caption": "Caption", "figcaption": "Caption", "p": "Body Text", "pre": "Body Text"}
STYLE_OF_CLASS = {
    "chapter-number": "Chapter Number",
    "subtitle": "Subtitle",
    "contents-heading": "TOC Heading",
    "contents-h2": "toc 1",
    "contents-h3": "toc 2",
    "verdict": "Verdict",
    "note": "Table Note",
    "picture": "Figure",
    "source": "Bibliography",
}
FONT_OF_TAG = {"i": "italic", "em": "italic", "b": "bold", "strong": "bold", "sub": "subscript", "sup": "superscript"}
SHADES = {"fail": "F6D9D0", "doubt": "FCF0CD", "pass": "E3F0EA", "unequal": "DFE8F1"}
LISTS = {"ul": "List Bullet", "ol": "List Number"}
LOGO_HEIGHT = 44


def write_docx(document: Document) -> bytes:
    """Return `document` as a DOCX file."""
    writer = _Writer(document)
    writer.write_blocks(document.tree.find("body"))
    writer.write_header_and_footers()
    properties = writer.file.core_properties
    properties.title, properties.author = document.title[:255], document.settings.publisher[:255]
    properties.language = document.tree.get("lang")
    properties.comments = properties.last_modified_by = ""
    properties.created = properties.modified = document.created
    writer.file.save(content := io.BytesIO())
    return _strip_timestamps(content)


def _strip_timestamps(content: io.BytesIO) -> bytes:
    """Return the zip archive `content` without member timestamps, which would make two builds differ."""
    output = io.BytesIO()
    with zipfile.ZipFile(content) as source, zipfile.ZipFile(output, "w") as target:
        for name in source.namelist():
            target.writestr(zipfile.ZipInfo(name), source.read(name), zipfile.ZIP_DEFLATED)
    return output.getvalue()


def _add_field_mark(paragraph: Paragraph, kind: str, instruction: str = "") -> None:
    paragraph.add_run()._r.append(create_element("fldChar", fldCharType=kind))
    if instruction:
        code = create_element("instrText")
        code.set(qn("xml:space"), "preserve")
        code.text = f" {instruction} "
        paragraph.add_run()._r.append(code)
        _add_field_mark(paragraph, "separate")


@contextmanager
def _wrap_in_field(paragraph: Paragraph, instruction: str) -> Iterator[None]:
    """Wrap the runs added to `paragraph` in the field `instruction`. Word shows them until it updates the field."""
    _add_field_mark(paragraph, "begin", instruction)
    yield
    _add_field_mark(paragraph, "end")


def _is_kept_with_next(row: HtmlElement) -> bool:
    """Return True if no page break may follow `row`: within a short block, or before a sequel or the note."""
    group = row.getparent()
    if row.getnext() is not None:
        return "together" in group.classes
    return group.getnext() is None or "sequel" in group.getnext().classes


def _convert_to_png(content: bytes) -> bytes:
    """Return the image `content` as an upright PNG. python-docx rejects a JPEG without a JFIF or Exif header."""
    with Image.open(io.BytesIO(content)) as image:
        upright = ImageOps.exif_transpose(image).convert("RGBA")
        upright.save(output := io.BytesIO(), "PNG", dpi=image.info.get("dpi"), icc_profile=None)
    return output.getvalue()


class _Writer:
    def __init__(self, document: Document) -> None:
        self.document, self.file = document, docx.Document()
        word_styles.apply_styles(self.file, document.settings)
        self.file.styles.element.xpath("w:docDefaults//w:lang")[0].set(qn("w:val"), document.tree.get("lang"))
        word_fonts.embed_fonts(self.file, document.fonts.bundled)
        # Looking a style up by its name for each of thousands of cells is slow.
        self.styles = {name: self.file.styles[name].style_id for name in word_styles.STYLES}
        self.bookmarks = {name: 1000 + k for k, name in enumerate(document.tree.xpath("//@id"))}
        self.series: set[str] = set()

    @cached_property
    def footnotes(self) -> word_parts.Footnotes:
        return word_parts.Footnotes(self.file)

    def write_header_and_footers(self) -> None:
        """Write the page header and footers."""
        page = self.file.sections[0]
        page.header.paragraphs[0].add_run(self.document.title)
        for footer in (page.footer, page.first_page_footer):
            footer.paragraphs[0].add_run(f"{self.document.settings.publisher}\t")
            with _wrap_in_field(footer.paragraphs[0], "PAGE"):
                footer.paragraphs[0].add_run(str(self.document.settings.first_page))

    def write_blocks(self, parent: HtmlElement, style: str | None = None) -> None:
        """Write the block-level children of `parent`, in `style` unless their class sets one."""
        if (parent.text or "").strip():
            self.write_paragraph(parent, style or "Body Text")
            return
        for node in parent.iterchildren("*"):
            if node.tag == "table":
                self.write_table(node)
            elif node.tag == "nav":
                self.write_contents(node)
            elif node.tag in LISTS:
                self.write_list(node)
            elif node.tag in STYLE_OF_TAG:
                class_style = next((STYLE_OF_CLASS[name] for name in node.classes if name in STYLE_OF_CLASS), None)
                self.write_paragraph(node, class_style or style or STYLE_OF_TAG.get(node.tag, "Body Text"))
            elif node.tag not in ("style", "script"):
                self.write_blocks(node, "Quote" if node.tag == "blockquote" else style)

    def write_list(self, node: HtmlElement, level: int = 0) -> None:
        """Write the list `node` at the zero-based nesting `level`, with a numbering of its own."""
        numbering_id = word_parts.add_numbering(self.file, node.tag == "ol", int(node.get("start", 1)))
        for entry in node.findall("li"):
            blocks = entry.xpath("p | ul | ol | pre | blockquote | table")
            starts_with_paragraph = bool(entry.xpath("node()[normalize-space()][1][self::p]"))
            first = self.write_paragraph(blocks.pop(0) if starts_with_paragraph else entry, LISTS[node.tag])
            word_parts.set_numbering(first, numbering_id, level)
            for block in blocks:
                if block.tag in LISTS:
                    self.write_list(block, level + 1)
                elif starts_with_paragraph and block.tag == "table":
                    self.write_table(block)
                elif starts_with_paragraph:
                    indent = Pt(word_parts.LIST_INDENT * (level + 1))
                    self.write_paragraph(block, "Body Text").paragraph_format.left_indent = indent

    def write_paragraph(self, node: HtmlElement, style: str) -> Paragraph:
        """Write `node` as a paragraph in `style`, without its nested lists."""
        paragraph = self.file.add_paragraph()
        paragraph._p.style = self.styles[style]
        if "new-page" in node.classes:
            paragraph.paragraph_format.page_break_before = True
        with self.wrap_in_bookmark(paragraph, node.get("id")):
            self.write_inline(node, paragraph)
        return paragraph

    @contextmanager
    def wrap_in_bookmark(self, paragraph: Paragraph, name: str | None) -> Iterator[None]:
        """Wrap the runs added to `paragraph` in the bookmark `name`, if it is not empty."""
        if name:
            paragraph._p.append(
                create_element("bookmarkStart", id=self.bookmarks[name], name=f"_Ref{self.bookmarks[name]}")
            )
        yield
        if name:
            paragraph._p.append(create_element("bookmarkEnd", id=self.bookmarks[name]))

    def write_contents(self, node: HtmlElement) -> None:
        """Write `node` as the table of contents. Page numbers need Word's layout, so fields update on opening."""
        for entry in node.findall("p"):
            paragraph = self.write_paragraph(entry, STYLE_OF_CLASS.get(entry.get("class"), "Body Text"))
            for url in entry.xpath("a/@href"):
                paragraph.add_run("\t")
                with _wrap_in_field(paragraph, rf"PAGEREF _Ref{self.bookmarks.get(url[1:])} \h"):
                    paragraph.add_run("")
        successor = self.file.settings.element.xpath("w:footnotePr | w:compat")[0]
        successor.addprevious(create_element("updateFields", val="true"))

    def write_inline(self, node: HtmlElement, paragraph: Paragraph, font: tuple[str, ...] = ()) -> None:
        """Append the inline content of `node` to `paragraph`, with the `font` features."""
        self.write_text(node.text, paragraph, font)
        for child in node:
            if child.tag == "img":
                self.write_image(child, paragraph)
            elif child.tag == "br":
                paragraph.add_run().add_break()
            elif child.tag == "a":
                self.write_link(child, paragraph, font)
            elif child.get("class") == "footnote":
                note = self.footnotes.add_footnote(paragraph)
                note._p.style = self.styles["footnote text"]
                self.write_inline(child, note)
            elif child.get("data-sequence"):
                self.write_caption_label(child, paragraph)
            elif isinstance(child.tag, str) and child.tag not in LISTS:
                child_font = (*font, FONT_OF_TAG[child.tag]) if child.tag in FONT_OF_TAG else font
                self.write_inline(child, paragraph, child_font)
            self.write_text(child.tail, paragraph, font)

    @staticmethod
    def write_text(text: str | None, paragraph: Paragraph, font: tuple[str, ...]) -> None:
        """Append `text` to `paragraph` as one run with the `font` features, collapsing whitespace."""
        text = re.sub(r"[ \t\r\n]+", " ", text or "")
        if text.startswith(" ") and paragraph.text[-1:] in ("", " ", "\n"):
            text = text[1:]
        if text:
            run = paragraph.add_run()
            run._r.add_t(text)
            for feature in font:
                setattr(run.font, feature, True)

    def write_link(self, node: HtmlElement, paragraph: Paragraph, font: tuple[str, ...]) -> None:
        """Append the link `node` to `paragraph`, as a cross-reference field or a hyperlink."""
        url = node.get("href", "")
        bookmark = self.bookmarks.get(url[1:]) if url.startswith("#") else None
        if bookmark and "reference" in node.classes:
            with _wrap_in_field(paragraph, rf"REF _Ref{bookmark} \h \* MERGEFORMAT"):
                self.write_inline(node, paragraph, font)
            return
        start = len(paragraph._p)
        self.write_inline(node, paragraph, font)
        if bookmark:
            link = create_element("hyperlink", anchor=f"_Ref{bookmark}")
        elif url.startswith(("https:", "http:", "mailto:")):
            link = create_element("hyperlink")
            link.set(qn("r:id"), paragraph.part.relate_to(url, RELATIONSHIP_TYPE.HYPERLINK, is_external=True))
        else:
            return
        link.extend(run for run in paragraph._p[start:] if run.tag != qn("w:pPr"))
        paragraph._p.append(link)

    def write_caption_label(self, node: HtmlElement, paragraph: Paragraph) -> None:
        """Append the label `node` to `paragraph`. The 3 of "Table 10.3" is a field, so Word can renumber it."""
        label = node.text_content()
        prefix = label.rstrip("0123456789")
        restart = "" if prefix in self.series else r" \r 1"
        self.series.add(prefix)
        with self.wrap_in_bookmark(paragraph, node.xpath("string(ancestor::*[@data-label]/@id)")):
            self.write_text(prefix, paragraph, ("bold",))
            with _wrap_in_field(paragraph, rf"SEQ {node.get('data-sequence')} \* ARABIC{restart}"):
                self.write_text(label[len(prefix) :], paragraph, ("bold",))

    def write_image(self, node: HtmlElement, paragraph: Paragraph) -> None:
        """Append the image `node` to `paragraph`, scaled down to the text width if necessary."""
        if key := node.get("data-figure"):
            content = self.document.figures[key].picture.render_png()
        else:
            try:
                content = _convert_to_png(base64.b64decode(node.get("src").partition(",")[2]))
            except OSError:
                message = f'The Word file lacks the image "{node.get("alt")}": it takes PNG and JPEG.'
                self.document.messages.append(message)
                return
        height = Pt(LOGO_HEIGHT) if "logo" in node.classes else None
        shape = paragraph.add_run().add_picture(io.BytesIO(content), height=height)
        if shape.width > Pt(TEXT_WIDTH):
            shape.width, shape.height = Pt(TEXT_WIDTH), Length(shape.height * Pt(TEXT_WIDTH) // shape.width)
        shape._inline.docPr.set("descr", node.get("alt", ""))

    def write_table(self, node: HtmlElement) -> None:
        """Write the table `node` with its caption."""
        for caption in node.findall("caption"):
            self.write_paragraph(caption, "Caption")
        rows = node.xpath("tr | */tr")
        column_count = max((sum(int(cell.get("colspan", 1)) for cell in row) for row in rows), default=1)
        widths = [float(width) for width in node.xpath("colgroup/col/@data-width")]
        widths = widths or [TEXT_WIDTH / column_count] * column_count
        table = self.file.add_table(0, column_count, word_styles.TABLE_STYLE)
        table.autofit = False
        for column, width in zip(table.columns, widths, strict=True):
            column.width = Pt(width)
        for row in rows:
            self.write_row(row, table, widths, "short" in node.getparent().classes or _is_kept_with_next(row))

    def write_row(self, node: HtmlElement, table: Table, widths: list[float], keep_with_next: bool) -> None:
        """Append the row `node` to `table`. `widths` are in points; `keep_with_next` forbids a page break after it."""
        row: Any = table._tbl.add_tr()
        group, column_index = node.getparent(), 0
        row.get_or_add_trPr().append(create_element("cantSplit"))
        if group.tag == "thead":
            row.trPr.append(create_element("tblHeader"))
        for source in node.iterchildren("td", "th"):
            span = int(source.get("colspan", 1))
            cell = _Cell(row.add_tc(), table)
            cell.width, cell._tc.grid_span = Pt(sum(widths[column_index : column_index + span])), span
            self.write_cell(source, cell, group.tag == "thead")
            if keep_with_next:
                cell.paragraphs[0].paragraph_format.keep_with_next = True
            column_index += span

    def write_cell(self, node: HtmlElement, cell: _Cell, is_header: bool) -> None:
        """Write `node` into `cell`, styled as a column heading if `is_header`."""
        paragraph, classes, properties = cell.paragraphs[0], set(node.classes), cell._tc.get_or_add_tcPr()
        style = "Table Heading" if is_header else "Table Number" if "number" in classes else "Table Text"
        if "block" in classes:
            style = "Table Subheading" if "sequel" in node.getparent().getparent().classes else "Table Heading"
        paragraph._p.style = self.styles[style]
        if classes & {"centre", "spanner"}:
            paragraph.alignment = WD_ALIGN_PARAGRAPH.CENTER
        elif is_header and "number" in classes:
            paragraph.alignment = WD_ALIGN_PARAGRAPH.RIGHT
        if "indent" in classes or ("text" in classes and node.getprevious() is not None):
            paragraph.paragraph_format.left_indent = Pt(INDENT if "indent" in classes else INDENT / 2)
        if right_indent := float(node.get("data-room", 0)):
            paragraph.paragraph_format.right_indent = Pt(right_indent)
        if is_header and ("spanner" in classes or node.getparent().getnext() is None):
            properties.append(borders := create_element("tcBorders"))
            borders.append(create_element("bottom", val="single", sz=4, color=self.document.settings.colour[1:]))
        for tone in classes & set(SHADES) - (set() if "centre" in classes else {"pass"}):
            properties.append(create_element("shd", val="clear", color="auto", fill=SHADES[tone]))
        if is_header:
            properties.append(create_element("vAlign", val="bottom"))
        self.write_inline(node, paragraph)
