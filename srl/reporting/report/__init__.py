"""The report over many runs. docs/report.md describes it. Nothing here loads torch."""

from srl.reporting.report.publishing import publish_report
from srl.reporting.report.writing import Report, write_report

__all__ = ["Report", "publish_report", "write_report"]
