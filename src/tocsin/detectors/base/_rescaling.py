"""Put the scores of a detector that was refitted on fewer rows on the scale of the final one."""

from tocsin._types import Floats
from tocsin.detectors.base._method import Method
from tocsin.detectors.base._rows import Rows

_MOST_COMPARED = 1_000


def on_final_scale(scores: Floats, twin: Method, final: Method, shared: Rows) -> Floats:
    """Match the mean and spread of the two on `shared`, rows that both have learned from.

    libsvm's scores, for one, are sums over the training rows. A threshold from four fifths of the
    rows would be a fifth too low.
    """
    if not final.tags.unknown_scale:
        return scores
    sample = shared.take(slice(None, None, 1 + len(shared) // _MOST_COMPARED))
    theirs, ours = twin.score_all(sample), final.score_all(sample)
    if not theirs.std():
        return scores
    return (scores - theirs.mean()) * (ours.std() / theirs.std()) + ours.mean()
