"""One file per command. Numerical libraries are imported late, so that `--help` is instant."""

from tocsin.cli._commands._audit import audit
from tocsin.cli._commands._benchmark import benchmark
from tocsin.cli._commands._demo import demo
from tocsin.cli._commands._detect import detect
from tocsin.cli._commands._diagnose import diagnose
from tocsin.cli._commands._evaluate import evaluate
from tocsin.cli._commands._fit import fit
from tocsin.cli._commands._incidents import incidents
from tocsin.cli._commands._inspect import inspect
from tocsin.cli._commands._planned import planned
from tocsin.cli._commands._recalibrate import recalibrate
from tocsin.cli._commands._score import score
from tocsin.cli._commands._serve import serve
from tocsin.cli._commands._validate import validate
from tocsin.cli._commands._watch import watch

# In the order of `--help`.
COMMANDS = (
    demo,
    detect,
    fit,
    score,
    diagnose,
    inspect,
    validate,
    evaluate,
    audit,
    benchmark,
    recalibrate,
    serve,
    watch,
    incidents,
    planned,
)

__all__ = ["COMMANDS"]
