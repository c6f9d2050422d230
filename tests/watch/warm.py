"""Imported by the process that the watchers are forked from, so that each starts work at once."""

from watch.plant import readings

import tocsin

rows = readings(0, 640, ["north"], [("north", 620, 630)]).drop(columns="pump")
model = tocsin.fit(rows[:600], adapt=True, false_incidents="1/week", n_jobs=1)
model.score(rows, details=True)
