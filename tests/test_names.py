"""A type's name means one thing in the whole source."""

import ast
import re
from collections import defaultdict
from pathlib import Path

import tocsin


def type_names(module):
    for node in ast.parse(module.read_text(encoding="utf-8")).body:
        match node:
            case ast.ClassDef(name=name):
                yield name
            case ast.Assign(value=ast.Call(func=ast.Name("TypeVar"))):
                pass
            case ast.Assign(targets=[ast.Name(name)]) | ast.AnnAssign(target=ast.Name(name)):
                yield name


def test_no_two_types_share_a_name():
    homes = defaultdict(list)
    for module in Path(tocsin.__file__).parent.rglob("*.py"):
        # The command line's aliases are named after their flags.
        if module.parts[-2:] != ("cli", "_options.py"):
            for name in type_names(module):
                if re.fullmatch(r"[A-Z]+[a-z]\w*", name):
                    homes[name].append(f"{module.parent.name}/{module.name}")
    assert {name: places for name, places in homes.items() if len(places) > 1} == {}
