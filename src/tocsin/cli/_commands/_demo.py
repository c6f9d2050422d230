import io
import json
import shlex
from contextlib import nullcontext, redirect_stdout
from pathlib import Path
from typing import Annotated

from typer import Context, Option

from tocsin.cli._options import Json
from tocsin.cli._output import show

# What to tell the reader, and the command that does it. {} is the folder.
_STEPS = (
    (
        "A table: five temperatures from a production line. Learn what is normal.",
        "fit {}/line-train.csv --label label -o {}/line.tocsin",
    ),
    (
        "Score later rows with the saved model. Labels only check the result.",
        "score {}/line.tocsin {}/line-test.csv --label label -o {}/line-scored.csv",
    ),
    (
        "A month of invoices, as exported. Find the wrong ones, and hand them over for review.",
        "detect {}/invoices.csv -o {}/found.xlsx",
    ),
    (
        "A series: six sensors on a pump, read every 15 minutes. Learn from 50 normal days.",
        "fit {}/plant-history.csv -o {}/plant.tocsin",
    ),
    (
        "Watch the next 20 days, which hold seven planted faults.",
        "score {}/plant.tocsin {}/plant-today.csv --label label --quiet-period 2h "
        "--events {}/plant-events.csv --report {}/report.html",
    ),
    (
        "Seven services of a shop, which got slow at 14:00. Find where that comes from.",
        "diagnose {}/services.csv --start 14:00 --by service --depends {}/calls.json "
        "--report {}/diagnosis.html",
    ),
)


def demo(
    context: Context,
    folder: Annotated[
        Path, Option(metavar="DIR", help="Where to write the data, models and report.")
    ] = Path("tocsin-demo"),
    as_json: Json = False,
) -> None:
    """Run the whole job on built-in data, ending in a report."""
    _write_data(folder)
    tocsin = context.find_root().command
    with redirect_stdout(io.StringIO()) if as_json else nullcontext():
        for story, command in _STEPS:
            words = [str(folder / word[3:]) if "{}" in word else word for word in command.split()]
            show(f"# {story}\n$ tocsin {shlex.join(words)}", {}, as_json=False)
            tocsin.main(words, prog_name="tocsin", standalone_mode=False)
            print()
    report = (folder / "report.html").resolve()
    show(f"Report: {report}", {"folder": report.parent, "report": report}, as_json=as_json)


def _write_data(folder: Path) -> None:
    from tocsin.datasets import (
        make_invoices,
        make_orders,
        make_plant,
        make_production_line,
        make_services,
    )
    from tocsin.tables.io import write_table

    train, test = make_production_line()
    services, calls = make_services()
    tables = {
        "line-train": train,
        "line-test": test,
        "plant-history": make_plant(anomalies=(), seed=1).drop(columns="label"),
        "plant-today": make_plant(1920, start="2025-02-20", seed=2),
        "services": services,
        "orders": make_orders(),
        "invoices": make_invoices(),
        "invoices-april": make_invoices(month="2025-04"),
    }
    folder.mkdir(parents=True, exist_ok=True)
    (folder / "calls.json").write_text(json.dumps(calls, indent=2) + "\n")
    for name, table in tables.items():
        write_table(table, folder / f"{name}.csv")
