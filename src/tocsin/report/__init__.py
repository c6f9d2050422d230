"""Reports: one self-contained page for a browser, or the same figures for a notebook."""

from tocsin.report._subjects import figures, write_report

__all__ = ["figures", "write_report"]
