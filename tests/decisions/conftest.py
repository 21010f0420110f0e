from tests.report.conftest import cache_compiled_templates  # noqa: F401
