"""What the running watcher knows of itself, even when it cannot write to its store."""

from dataclasses import dataclass, field


@dataclass
class Health:
    """The present problem, or None, of each monitor, each receiver and the file of settings."""

    monitors: dict[str, str | None] = field(default_factory=dict)
    receivers: dict[str, str | None] = field(default_factory=dict)
    settings: str | None = None

    def expect(self, monitors: list[str], receivers: list[str]) -> None:
        """Keep these names, and no others."""
        for problems, names in ((self.monitors, monitors), (self.receivers, receivers)):
            for name in problems.keys() - set(names):
                del problems[name]
            for name in names:
                problems.setdefault(name, None)
