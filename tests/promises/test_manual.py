"""Every name that this manual shows, or that a release's did, exists."""

import inspect
import pkgutil
from unittest.mock import MagicMock

import numpy as np
import pytest
import typer.main
from promises.manual import released, shown

import tocsin
from tocsin.cli._app import app
from tocsin.deploy.http._routes import create_app


def offered():
    root = typer.main.get_command(app)
    yield from (f"${name}" for name in root.commands)
    yield "--help"
    for command in (root, *root.commands.values()):
        yield from (flag for own in command.params for flag in own.opts + own.secondary_opts)
    for function in (tocsin.fit, tocsin.detect):
        yield from (f"fit({name})" for name in inspect.signature(function).parameters)
    for route in create_app(MagicMock(), None).routes:
        yield from (f"{method}/{route.path.split('/')[1]}" for method in route.methods)
    rows = np.random.default_rng(0).normal(size=(50, 2))
    yield from (f"result[{name}]" for name in tocsin.detect(rows, detector="pca", details=True))


def resolves(name):
    try:
        pkgutil.resolve_name(name)
    except (AttributeError, ImportError, ValueError):
        return False
    return True


@pytest.mark.parametrize("names", [shown, released])
def test_every_name_exists(names):
    assert len(names()) > 200, "The manual was not understood."
    assert sorted(name for name in names() - set(offered()) if not resolves(name)) == []
