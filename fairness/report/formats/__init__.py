"""One document, written as HTML, PDF, Word or a workbook."""
