"""Every constant of the monitor. Sizes are in spreads unless they say otherwise."""

# Control charts

# The rows that a chart averages over.
SPANS = (1, 3, 12, 48)
# A reading counts for no more than this in a mean.
CLIP = 4.0
# A reading this far out is not used to predict later ones, so a fault has no echo.
OUTLIER = 3.5
# The history is cut into at least this many blocks, of at most this many rows.
BLOCKS, BLOCK_ROWS = 32, 200
# This share of the blocks may hold unlabelled faults without widening a chart.
FAULTY_SHARE, MOST_FAULTS = 0.1, 3
# No real sensor holds its mean more closely than this share of its spread.
WANDER = 0.25
# A long mean's false alarm lasts long, so its spread grows by its span to this power.
LONG_SPAN_COST = 0.05
# Beyond this, a score grows by its logarithm.
GROSS = 8.0
UNSEEN = 1.0
# Held-out scores this many times the usual peak are taken for a fault.
FAULT = 1.5
# Held-out scores differ from the final scorer's by about this share.
JITTER = 0.05
MOST_CELLS = 1_000_000

# Checks

# A sensor's recent level is the median of this many readings, at each of these strides in rows.
RECENT_READINGS, STRIDES = 9, (64, 12, 2)
# A stride is used if the history is this many times as long as its readings reach back.
FEWEST_WINDOWS = 4
# A sensor that rests for more rows than this in its history is not checked for sticking.
LONGEST_REST = 64
# Above this, a sensor is reported as stuck even if another check scores higher.
PLAINLY_STUCK = 5.0
# A sensor wanders if its level is expected to spread this many times as far as it was seen to.
WANDERING = 10.0
