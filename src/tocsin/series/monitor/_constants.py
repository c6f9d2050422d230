"""Every constant of the monitor. Sizes are in spreads unless they say otherwise."""

# Control charts

# The rows that a chart averages over.
SPANS = (1, 3, 16, 64)
# A reading counts for no more than this in a mean.
CLIP = 4.0
# A reading this far out is not used to predict later ones, so a fault has no echo.
OUTLIER = 4.0
CHART_FAULT, RANK, LEAST_NORMAL = 1.5, 1, 3.2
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
UNSEEN = 0.7
TOP = 1.25
JOINT_FROM = 3.0
# Held-out scores this many times the usual peak are taken for a fault.
FAULT = 2.0
# Held-out scores differ from the final scorer's by about this share.
JITTER = 0.05
MOST_CELLS = 1_000_000

# Checks

# A sensor's recent level is the median of this many readings, at each of these strides in rows.
RECENT_READINGS, STRIDES = 9, (128, 32, 4)
# A stride is used if the history is this many times as long as its readings reach back.
FEWEST_WINDOWS = 12
# A sensor that rests for more rows than this in its history is not checked for sticking.
LONGEST_REST = 64
# Above this, a sensor is reported as stuck even if another check scores higher.
PLAINLY_STUCK = 5.0
# A sensor wanders if its level is expected to spread this many times as far as it was seen to.
WANDERING = 10.0

# Adapting

STREAM_BLOCK_ROWS = (96, 360)
RELEARN_ROWS, RELEARN_SECONDS = 32, 1_800
QUIET_ROWS = 8
SLOTS, WEEKS = 96, 4
REFIT_ROWS = 1000
LEAST_GAIN = 1.0
USUAL_PEAK = 3.2
GAIN_RANK = 7
RETURN_WITHIN = 12
SKIP = True
FAULT_FLOOR = 6.0
FOLLOW = 0.5
SETTLING = 1.5
MOVING = 0.2
LOUD = 4.5
LONG_FAULT, LONG_FAULT_ROWS = 1.3, 4
MEMORY = 10
TAIL_INCIDENTS, TAIL_START, TAIL_BASE, TAIL_SLOPE, TAIL_BEND = 10, 6.0, 0.8, 2.0, 1.0
