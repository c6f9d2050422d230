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
# The quantiles of the peaks that show their tail, and the least factor from there to a fault.
FENCE_QUANTILES, LEAST_FENCE = (0.15, 0.5), 1.6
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

# --- Adapting ---

# Left to itself, a model adapts if its history has so many seconds, or so many slow rows.
ADAPT_FROM, ADAPT_FROM_ROWS = 2.5 * 86_400, 600
# A stream learns once a day, but after no fewer and no more rows than these.
STREAM_BLOCK_ROWS = (96, 720)
# By default an alarm is carried as a change after so many rows, but within this range of seconds.
RELEARN_ROWS, RELEARN_SECONDS = 24, (1_200, 21_600)
# So many quiet rows cancel one row of alarm on the way to a change.
QUIET_ROWS = 8
# A smaller move than this is no step.
LEAST_STEP = 0.75
# A sensor has returned when its former level is likelier than its present one by these log-odds.
RETURN_ODDS = 9.0
# After each block, an expected level moves this share of the way to the block's mean.
FOLLOW = 0.5
# It follows no further than this from the level that was accepted as normal.
WEAR = 2.5
# A stream uses calendar effects that it has learned only if they range over so many spreads.
LEAST_EFFECT = 3.0
# After each block, a chart's gain moves these shares of the way up or down to what it needed.
GAIN_UP, GAIN_DOWN = 0.2, 0.03
# A stream keeps so many weeks for its calendar, in at most so many slots a day.
WEEKS, SLOTS = 4, 96
