"""What `fit` does to a table before the detector sees it, as a transformer."""

from collections.abc import Mapping, Sequence
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator, TransformerMixin
from sklearn.utils.validation import check_is_fitted

from tocsin._feedback import collect_notices
from tocsin._types import Floats
from tocsin.model.scoring import Batch, Expectations
from tocsin.tables.io import read_table
from tocsin.tables.schema import prepare


class Preparation(TransformerMixin, BaseEstimator):
    """From a table as it comes to a matrix of finite numbers, for any estimator.

    It leaves out labels, IDs and text, encodes categories and dates, and fills each missing cell
    with the value expected from its row. Numbers keep their units. The parameters are those of
    `tocsin.fit`, and the rows are always a plain table. `roles_` has each column's role.

    >>> import pandas as pd
    >>> table = pd.DataFrame({"id": range(6), "kg": [1, 2, None, 2, 1, 3], "box": list("AB") * 3})
    >>> Preparation().fit(table).get_feature_names_out().tolist()
    ['kg', 'box (rarity)', 'box=A', 'box=B']
    """

    def __init__(
        self,
        *,
        columns: Sequence[str] | None = None,
        ignore: Sequence[str] | None = None,
        roles: Mapping[str, str] | None = None,
        timezone: str | None = None,
    ) -> None:
        self.columns, self.ignore, self.roles, self.timezone = columns, ignore, roles, timezone

    def fit(self, X: Any, y: object = None) -> Self:
        with collect_notices():
            frame = read_table(X)
            schema = prepare(frame, time=False, **self.get_params()).schema
            # An entity's code is arbitrary, and another estimator would take it for a quantity.
            self.schema_ = schema.without("entity")
            values = self.schema_.encode(frame)
        self.roles_, self.n_features_in_ = dict(schema.roles), frame.shape[1]
        self.expectations_ = Expectations.learn(
            values, self.schema_.owners, np.random.default_rng(0)
        )
        return self

    def transform(self, X: Any) -> Floats:
        check_is_fitted(self)
        with collect_notices():
            return self.expectations_.fill(Batch.read(self.schema_, X).values)

    def get_feature_names_out(self, input_features: ArrayLike | None = None) -> np.ndarray:
        check_is_fitted(self)
        return np.array(self.schema_.features, dtype=object)

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = tags.input_tags.string = tags.input_tags.categorical = True
        return tags
