"""Renders results as tables, figures and prose, in HTML, PDF, DOCX and XLSX."""

from fairness.report.assets import check_assets, load_copied_settings
from fairness.report.rendering import FORMATS, RenderResult, group_formats, render_report

__all__ = ["FORMATS", "RenderResult", "check_assets", "group_formats", "load_copied_settings", "render_report"]
