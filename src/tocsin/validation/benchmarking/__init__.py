"""`benchmark`: detectors over a folder of files."""

from tocsin.validation.benchmarking._benchmark import benchmark, run_benchmark
from tocsin.validation.benchmarking._layouts import Case, find_cases
from tocsin.validation.benchmarking._loading import load_case
from tocsin.validation.benchmarking._result import Benchmark
from tocsin.validation.benchmarking._trial import Setup

__all__ = ["Benchmark", "Case", "Setup", "benchmark", "find_cases", "load_case", "run_benchmark"]
