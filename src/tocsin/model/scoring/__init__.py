"""From rows and a stream's state to scores, alarms and reasons. Start at `_path.py`."""

from tocsin.model.scoring._accepting import with_accepted, withdraw_accepted
from tocsin.model.scoring._batch import Batch, group_key, wanted_by
from tocsin.model.scoring._copies import alarm_on_copies
from tocsin.model.scoring._drift import DriftWindow
from tocsin.model.scoring._expectations import Expectations
from tocsin.model.scoring._modes import SeriesScoring, TableScoring
from tocsin.model.scoring._naming import RowNames
from tocsin.model.scoring._path import Fitted, State, score_batch, teach
from tocsin.model.scoring._ranges import normal_ranges
from tocsin.model.scoring._scored import Scored
from tocsin.model.scoring._scorer import Scorer
from tocsin.model.scoring._stray_text import alarm_on_text
from tocsin.model.scoring._tally import Tally, result_frame
from tocsin.model.scoring._track import Track, with_gaps
from tocsin.model.scoring._verdicts import Explain, Verdicts

__all__ = [
    "Batch", "DriftWindow", "Expectations", "Explain", "Fitted", "RowNames", "Scored", "Scorer",
    "SeriesScoring", "State", "TableScoring", "Tally", "Track", "Verdicts", "alarm_on_copies",
    "alarm_on_text", "group_key", "normal_ranges", "result_frame", "score_batch", "teach",
    "wanted_by", "with_accepted", "with_gaps", "withdraw_accepted",
]  # fmt: skip
