"""An import-linter contract: a module with an underscore is private to its package."""

from importlinter import Contract, ContractCheck, output


class PrivateModules(Contract):
    """Others import from the package itself, whose `__all__` mypy holds them to."""

    def check(self, graph, verbose):
        leaks = [
            f"{importer} -> {module}"
            for module in sorted(graph.modules)
            if "._" in module
            for importer in graph.find_modules_that_directly_import(module)
            if not f"{importer}.".startswith(module.rpartition("._")[0] + ".")
        ]
        return ContractCheck(kept=not leaks, metadata={"leaks": leaks})

    def render_broken_contract(self, check):
        for leak in check.metadata["leaks"]:
            output.print_error(leak)
