"""Whole jobs: read, fit or score, and write. Each command calls one of these."""

from tocsin.api._detect import detect, detect_file
from tocsin.api._fit import fit, fit_file, recalibrate_file
from tocsin.api._outputs import Outputs
from tocsin.api._score import score_files

__all__ = ["Outputs", "detect", "detect_file", "fit", "fit_file", "recalibrate_file", "score_files"]
