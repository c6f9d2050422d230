"""The public surface as a list of facts: names, signatures, flags, routes and JSON keys.

`make promises` adds the new facts to surface.txt. It never removes one, since each is a promise.
"""

import dataclasses
import functools
import inspect
from importlib import import_module
from pathlib import Path
from unittest.mock import MagicMock

import typer.main
from promises.json_keys import json_facts

import tocsin
from tocsin.cli._app import app
from tocsin.deploy.http._routes import create_app
from tocsin.detectors import Detector
from tocsin.registry import DETECTORS

SNAPSHOT = Path(__file__).parent / "surface.txt"


def promised():
    return set(SNAPSHOT.read_text(encoding="utf-8").splitlines()) if SNAPSHOT.exists() else set()


@functools.cache
def facts():
    names = (f"detector {name} is {home}" for name, home in DETECTORS.items())
    return {*_python(), *_commands(), *_routes(), *json_facts(), *names}


def _python():
    for package in ("tocsin", *(f"tocsin.{name}" for name in tocsin._PACKAGES)):
        module = import_module(package)
        for name in module.__all__:
            yield from describe(f"{package}.{name}", getattr(module, name))


def describe(name, thing):
    """An optional parameter added at the end only adds facts. Any other change removes one."""
    yield name
    if inspect.isfunction(thing):
        yield from _parameters(name, thing)
    elif inspect.isclass(thing):
        if issubclass(thing, Detector):  # Models, streams and results only come from functions.
            yield from _parameters(name, thing)
        fields = getattr(thing, "_fields", ())
        if dataclasses.is_dataclass(thing):
            fields = [field.name for field in dataclasses.fields(thing)]
        ours = [base for base in thing.__mro__ if base.__module__.startswith("tocsin")]
        shared = set()
        if issubclass(thing, Detector) and thing is not Detector:
            yield f"{name} is a Detector"
            shared = set(dir(Detector))
        for member in {*fields, *(member for base in ours for member in vars(base))} - shared:
            # scikit-learn plants the `set_*_request` methods in every subclass.
            if not member.startswith("_") and not member.endswith("_request"):
                value = getattr(thing, member, None)
                yield from describe(f"{name}.{member}", inspect.isfunction(value) and value)


def _parameters(name, function):
    parameters = dict(inspect.signature(function).parameters)
    parameters.pop("self", None)
    required = []
    for position, own in enumerate(parameters.values()):
        by_name = own.kind in (own.KEYWORD_ONLY, own.POSITIONAL_OR_KEYWORD)
        if by_name:
            yield f"{name}({own.name}={'' if own.default is own.empty else repr(own.default)})"
        if own.kind != own.KEYWORD_ONLY:
            yield f"{name}({position}: {own.name})"
        if by_name and own.default is own.empty:
            required.append(own.name)
    yield f"{name} requires ({', '.join(required)})"


def _commands():
    root = typer.main.get_command(app)
    commands = {f"tocsin {name}": command for name, command in root.commands.items()}
    for name, command in (commands | {"tocsin": root}).items():
        arguments = [own for own in command.params if own.param_type_name == "argument"]
        yield from (f"$ {name} argument {at}: {own.name}" for at, own in enumerate(arguments))
        required = [own.name for own in command.params if own.required]
        yield f"$ {name} requires ({', '.join(required)})"
        for own in command.params:
            if own not in arguments:
                value = "" if own.is_flag else f" VALUE, default {own.default!r}"
                yield from (f"$ {name} {flag}{value}" for flag in own.opts + own.secondary_opts)


def _routes():
    for route in create_app(MagicMock(), None).routes:
        yield from (f"route {method} {route.path}" for method in route.methods)


if __name__ == "__main__":
    SNAPSHOT.write_text("".join(f"{fact}\n" for fact in sorted(promised() | facts())), "utf-8")
