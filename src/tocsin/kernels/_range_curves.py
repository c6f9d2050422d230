"""The curves behind Range-AUC, walked over the points near an event and no others.

Every other point adds a false positive and nothing else, so between two near points a curve is a
straight line, and counts of flagged points are enough to draw it.
"""

import numpy as np
from numpy.typing import NDArray

from tocsin._types import Floats, Ints
from tocsin.kernels._compile import kernel

Counts = NDArray[np.int32]

# The columns of a table of near points.
POSITION, EVENT, NEAREST, SECOND = range(4)


@kernel
def near_points(starts: Ints, stops: Ints, n: int, reach: int, table: Counts) -> int:
    """List the points within `reach` of an event in `table`, and return their number.

    A row holds the point, its nearest event, and its distances to the nearest two events.
    """
    count = done = 0
    for event in range(len(starts)):
        first, last = starts[event], stops[event] - 1
        before = stops[event - 1] - 1 if event > 0 else -reach - 1
        after, end = n + reach, min(last + reach + 1, n)
        if event + 1 < len(starts):
            after = starts[event + 1]
            end = min(end, (last + after) // 2 + 1)
        for point in range(max(first - reach, done), end):
            table[count, POSITION] = point
            table[count, EVENT] = event
            table[count, NEAREST] = max(first - point, point - last, 0)
            table[count, SECOND] = min(point - before, after - point)
            count += 1
        done = end
    return count


@kernel
def range_areas(
    near: Counts, above: Ints, flagged: Ints, zone_of: Ints, sizes: Ints, marks: Ints, curve: Floats
) -> tuple[float, float]:
    """The areas under the ROC and precision-recall curves at one buffer.

    `near` is in falling order of score. The threshold that first flags its row i flags
    `flagged[i]` points, and the threshold before that `above[i]`. `sizes` holds the number of
    points, the number in events and the buffer. `curve` receives the FPR, TPR and precision at
    each threshold that flags `marks[j]` points.
    """
    n, in_events, buffer = sizes[0], sizes[1], sizes[2]
    reach = buffer // 2
    softness = np.ones(reach + 1)
    for distance in range(1, reach + 1):
        softness[distance] = np.sqrt(1.0 - distance / buffer)
    found = np.zeros(zone_of[-1] + 1, np.bool_)

    hits = roc = pr = tpr = fpr = 0.0
    positives = float(in_events)
    zones_found = mark = row = 0
    while True:
        through = flagged[row] if row < len(near) else n + 1
        while mark < len(marks) and marks[mark] < through:
            curve[0, mark] = (marks[mark] - hits) / (n - positives)
            curve[1, mark] = tpr
            curve[2, mark] = hits / marks[mark]
            mark += 1
        level_end = ((above[row] if row < len(near) else n) - hits) / (n - positives)
        roc += (level_end - fpr) * tpr
        if row == len(near):
            return roc + (1.0 - level_end) * (1.0 + tpr) / 2, pr

        while row < len(near) and flagged[row] == through:
            distance = near[row, NEAREST]
            if distance <= reach:
                # Each event in reach adds at least √½, so two of them meet the cap of 1.
                soft = 1.0 if near[row, SECOND] <= reach else softness[distance]
                hits += soft
                if distance > 0:
                    positives += soft / 2
                zone = zone_of[near[row, EVENT]]
                if not found[zone]:
                    found[zone] = True
                    zones_found += 1
            row += 1
        risen = min(hits / positives, 1.0) * zones_found / len(found)
        fpr = (through - hits) / (n - positives)
        roc += (fpr - level_end) * (tpr + risen) / 2
        pr += (risen - tpr) * hits / through
        tpr = risen
