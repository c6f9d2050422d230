"""Each cell given the rest of its row (after Noto et al. 2012; Paulheim and Meusel 2015)."""

from dataclasses import KW_ONLY

import numpy as np
import pandas as pd

from tocsin._checks import require_count, require_within
from tocsin._types import Floats
from tocsin.detectors.base import Cause, Detector, Rows, Tags
from tocsin.detectors.cells._blame import causes
from tocsin.detectors.cells._judge import CodedTable, Judge
from tocsin.detectors.cells._layout import Layout
from tocsin.kernels import blocks, parallel_map

# A wide table is learned from fewer rows, and with fewer trees for each column.
_MOST_CELLS, _LEAST_ROWS = 250_000, 500
_MOST_PAIRS = 300
_CHUNK_CELLS = 2**16


class Cells(Detector):
    """Judges each cell by what the rest of its row predicts. Cells may be missing.

    A linear relation and a few regression trees predict each column from the others. A number is
    surprising if it lies far from that, on a scale that fits its skew. A level is surprising if it
    is much rarer among similar rows than overall. The score adds a row's largest surprise, half
    its second, and so on.

    It builds on Noto et al. (2012) and on Paulheim and Meusel (2015).

    Parameters:
        n_estimators: How many trees predict each cell. Twice as many are grown, each on half of
            the rows, so that no training row is judged by a tree that saw it.
        max_samples: Learn from at most this many rows.

    >>> price, count = np.random.default_rng(0).uniform(1, 20, size=(2, 1000))
    >>> orders = np.c_[price, count, price * count]
    >>> Cells().fit(orders).predict([[5, 4, 20], [5, 4, 26], [5, np.nan, 26]])
    array([ 1, -1,  1])
    """

    n_estimators: int = 5
    _: KW_ONLY
    max_samples: int = 10_000
    random_state: int | None = 0

    tags = Tags(explains=True, fills=True, constrains=True, reads_entities=True, chunk_rows=2**12)

    def learn(self, rows: Rows) -> None:
        require_count("n_estimators", self.n_estimators)
        require_within("n_estimators", self.n_estimators, 1, 63)
        require_count("max_samples", self.max_samples, least=2)
        require_within("max_samples", self.max_samples, 2, 2**16 - 1)
        rng = self.seeded_generator()
        self.salt_ = int(rng.integers(2**31))
        layout = Layout.learn(rows)
        most = max(_LEAST_ROWS, _MOST_CELLS // len(layout.features))
        sample = rows.at_most(min(self.max_samples, most), rng)
        pairs = min(self.n_estimators, max(1, _MOST_PAIRS // layout.judged))
        self.judge_ = Judge.learn(table := self._table(sample, layout), layout, pairs, rng)
        if layout.levels:
            everyone = self._table(rows, layout)
            self.judge_ = self.judge_.with_siblings(everyone, table, rng, within=rows.within)
        if rows.within:  # What a normal history repeats is normal.
            self.judge_ = self.judge_.with_sentinels(table)

    def score_rows(self, rows: Rows) -> Floats:
        return self.judge_.scores(self._table(rows, self.judge_.layout))

    def explain(self, rows: Rows) -> list[list[Cause]]:
        def explain(chunk: slice) -> list[list[Cause]]:
            return causes(self.judge_, self._table(rows.take(firsts[chunk]), self.judge_.layout))

        # Equal rows get one reason, whichever trees each of them would pick.
        as_bytes = np.ascontiguousarray(rows.table).view(f"V{8 * rows.width}").ravel()
        _, firsts, places = np.unique(as_bytes, return_index=True, return_inverse=True)
        chunks = blocks(len(firsts), min(self.tags.chunk_rows, 1 + _CHUNK_CELLS // rows.width))
        found = [own for some in parallel_map(explain, chunks) for own in some]
        return [found[place] for place in places]

    def filled(self, rows: Rows, *, draw: bool = False) -> Floats:
        """The rows, with each missing number taken from similar training rows.

        It is the likeliest value and never an average, which could lie between two modes. With
        `draw`, training rows take a random one: likeliest values are tamer than real ones.
        """
        values, layout, predictor = rows.table, self.judge_.layout, self.judge_.predictor
        features = layout.features[: layout.numbers]
        holed = np.flatnonzero(np.isnan(values)[:, features].any(axis=1))
        filled = values.copy() if len(holed) else values
        for chunk in blocks(len(holed), self.tags.chunk_rows):
            cells, _, coins, _ = self._table(rows.take(holed[chunk]), layout)
            for column in np.flatnonzero(np.isnan(cells[:, : layout.numbers]).any(axis=0)).tolist():
                at = np.flatnonzero(np.isnan(cells[:, column]))
                donors = predictor.donors(cells[at], coins[at], column)
                places = _densest(donors)
                if draw and rows.ids is not None:
                    places = ((coins[at] >> 32) // (1 + column)) % donors.shape[1]
                points = np.zeros((len(at), layout.numbers))
                points[:, column] = donors[np.arange(len(at)), places].clip(-700, 700)
                cells[at, column] = predictor.numbers.scaling.undo(points)[:, column]
            filled[holed[chunk, None], features] = cells[:, : layout.numbers]
        return filled

    def _table(self, rows: Rows, layout: Layout) -> CodedTable:
        coins, ids = np.zeros(len(rows), dtype=np.int64), np.full(len(rows), -1)
        if rows.ids is not None:
            coins, ids = pd.util.hash_array(rows.ids + self.salt_).view(np.int64), rows.ids
        return CodedTable(*layout.read(rows.table), coins, ids)


def _densest(donors: Floats) -> np.ndarray:
    """In each row, the place of the middle of the shortest run of 40% of the values."""
    order, reach = np.argsort(donors, axis=1, kind="stable"), donors.shape[1] // 5 or 1
    ordered = np.take_along_axis(donors, order, axis=1)
    shortest = (ordered[:, 2 * reach :] - ordered[:, : -2 * reach]).round(9).argmin(axis=1)
    return order[np.arange(len(order)), shortest + reach]
