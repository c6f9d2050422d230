"""The monitor's constants. Sizes are in spreads unless they say otherwise."""

# --- Control charts ---

# The rows that a chart averages over.
SPANS = (1, 3, 16, 64)
# A reading this far out counts no further in a mean, and is not used to predict later ones.
OUTLIER = 4.0
# A chart's spread makes the peaks of its history about this high, whatever its tail.
USUAL_PEAK = 3.2
# Peaks are taken over at least this many blocks, of at most this many rows.
BLOCKS, BLOCK_ROWS = 32, 200
# So many blocks, or this share of the rows, may hold unlabelled faults.
MOST_FAULTS, FAULTY_SHARE = 3, 0.1
# A peak this many times as high as the usual ones stands out from them.
MARGIN = 1.5
# No real sensor holds its mean more closely than this share of its spread.
WANDER = 0.25
# A false alarm that lasts n rows costs more, so a slow chart's spread grows by n to this power.
SLOW_COST = 0.05

# --- Checks ---

# A sensor's recent level is the median of this many readings, at each of these strides in rows.
RECENT_READINGS, STRIDES = 9, (128, 32, 4)
# A stride is used if the history is this many times as long as its readings reach back.
FEWEST_WINDOWS = 12
# A sensor wanders if its level is expected to spread this many times as far as it was seen to.
WANDERING = 10.0

# --- Scores and the threshold ---

# The departures of several sensors add up beyond this.
JOINT_FROM = 3.0
# Beyond this a score grows by its logarithm.
GROSS = 8.0
# A held-out score is a fault's if it passes both FAULT times the usual peak and LEAST_FAULT.
FAULT, LEAST_FAULT = 3.0, 6.0
# Held-out scores differ from the final scorer's by about this share.
JITTER = 0.05

# --- Adapting ---

# A stream learns once a day, but after no fewer and no more rows than these.
STREAM_BLOCK_ROWS = (96, 360)
# By default a change is the new normal after so many rows, and at least so many seconds.
RELEARN_ROWS, RELEARN_SECONDS = 24, 1_200
# So many quiet rows cancel one row of alarm on the way to a new normal.
QUIET_ROWS = 8
# A new normal may prove a long fault, if it ends within this many times the wait for it.
RETURN_WITHIN = 16
# What has moved may go on or go back, so its chart widens until the move measures at most this.
MOVE = 1.25
# After each block, a chart's centre moves this share of the way to the block's median.
FOLLOW = 0.5
# A stream keeps so many weeks for its calendar, in at most so many slots a day.
WEEKS, SLOTS = 4, 96
# A run of scores is a plain fault if it reaches this, or is gross in so many rows.
PLAIN_FAULT, FAULT_ROWS = 10.0, 4
# A stream remembers enough scores for this many incidents, and extrapolates where fewer are left.
TAIL_INCIDENTS = 30
# The tail's slope is measured from this share of its start, and is at least that steep.
TAIL_BASE, TAIL_SLOPE = 0.7, 2.5
# Far out, the tail holds at most this many times as much as the fall of its own scores implies.
TAIL_DOUBT = 100.0
