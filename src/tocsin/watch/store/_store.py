"""All of the store's queries, on one connection."""

from tocsin.watch.store._incident_queries import IncidentStore
from tocsin.watch.store._planned import PlannedStore
from tocsin.watch.store._readings import ReadingStore


class Store(ReadingStore, IncidentStore, PlannedStore):
    """Only a monitor's own thread writes its feed, machines and readings."""
