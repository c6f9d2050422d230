"""One report for each kind of result."""

from tocsin.report.pages._benchmark import benchmark_page
from tocsin.report.pages._diagnosis import diagnosis_page
from tocsin.report.pages._evaluation import evaluation_page
from tocsin.report.pages._members import member_aurocs, members_page
from tocsin.report.pages._model import model_page
from tocsin.report.pages._recording import Recording, expected_band
from tocsin.report.pages._run import run_page
from tocsin.report.pages._validation import validation_page

__all__ = [
    "Recording", "benchmark_page", "diagnosis_page", "evaluation_page", "expected_band",
    "member_aurocs", "members_page", "model_page", "run_page", "validation_page",
]  # fmt: skip
