"""The comparable content of a rendered file: its parts without timestamps, and its text."""

import hashlib
import io
import re
import zipfile
from pathlib import Path

import lxml.etree
import lxml.html
lazy import pypdfium2

ARCHIVE_SUFFIXES = (".docx", ".xlsx")
TIMESTAMP = re.compile(rb"<dcterms:(created|modified)\b.*?</dcterms:\1>")
# The archive members that hold the text of a Word file, and the cells of a workbook.
TEXT_MEMBER = re.compile(r"word/(document|footnotes|header\d*|footer\d*)\.xml|xl/(sharedStrings|worksheets/\w+)\.xml")


def read_parts(name: str, content: bytes) -> dict[str, bytes]:
    """Return the file `name` with `content` without timestamps: archive members, PDF pages, or a single part."""
    if name.endswith(".pdf"):
        with pypdfium2.PdfDocument(content) as pdf:
            return {str(index): _hash_page(page) for index, page in enumerate(pdf)}
    if not name.endswith(ARCHIVE_SUFFIXES):
        return {name: content}
    with zipfile.ZipFile(io.BytesIO(content)) as archive:
        parts = {member: archive.read(member) for member in sorted(archive.namelist())}
    parts["docProps/core.xml"] = TIMESTAMP.sub(b"", parts["docProps/core.xml"])
    return parts


def extract_words(name: str, content: bytes) -> list[str]:
    """Return the words and numbers of the file `name` with `content`, in document order."""
    suffix = Path(name).suffix
    if suffix == ".pdf":
        with pypdfium2.PdfDocument(content) as pdf:
            return [word for page in pdf for word in page.get_textpage().get_text_bounded().split()]
    if suffix == ".html":
        roots = [lxml.html.document_fromstring(content.decode())]
    else:
        parts = [
            part for key, part in read_parts(name, content).items() if suffix == ".svg" or TEXT_MEMBER.fullmatch(key)
        ]
        roots = [lxml.etree.fromstring(part, lxml.etree.XMLParser(resolve_entities=False)) for part in parts]
    texts = (text for root in roots for text in root.xpath("//text()[not(parent::*[local-name() = 'style'])]"))
    return [word for text in texts for word in text.split()]


def _hash_page(page: pypdfium2.PdfPage) -> bytes:
    """Return a digest of the pixels and text of `page`. A PDF's bytes vary with the timestamps of its fonts."""
    bitmap = page.render(scale=1)
    return hashlib.sha256(bytes(bitmap.buffer) + page.get_textpage().get_text_bounded().encode()).digest()
