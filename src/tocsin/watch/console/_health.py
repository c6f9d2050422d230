"""What the running watcher knows of itself, even when it cannot write to its store."""

from dataclasses import dataclass, field

from tocsin.watch.settings import MonitorSettings


@dataclass
class Health:
    """The present problem, or None, of each monitor, each receiver and the file of settings.

    `watched` has the settings of the monitors that are at work.
    """

    monitors: dict[str, str | None] = field(default_factory=dict)
    receivers: dict[str, str | None] = field(default_factory=dict)
    settings: str | None = None
    watched: dict[str, MonitorSettings] = field(default_factory=dict)

    def expect(self, monitors: list[MonitorSettings], receivers: list[str]) -> None:
        """Keep these, and no others."""
        self.watched = {monitor.name: monitor for monitor in monitors}
        for problems, names in ((self.monitors, list(self.watched)), (self.receivers, receivers)):
            for name in problems.keys() - set(names):
                del problems[name]
            for name in names:
                problems.setdefault(name, None)
