"""A wholesaler's invoices, with the slips that people make."""

import numpy as np
import pandas as pd

_PRICES = {
    "Coffee beans": 18.5, "Green tea": 7.2, "Cocoa": 9.8, "Oat milk": 2.1, "Cane sugar": 1.65,
    "Paper cups": 4.4, "Syrup": 6.75, "Filters": 3.3,
}  # fmt: skip
_TOWNS = ("Bath", "Derby", "Exeter", "Leeds", "York")
_CUSTOMERS, _ROWS = 120, 2_000


def make_invoices(month: str = "2025-03") -> pd.DataFrame:
    """One month's invoices. Every month has the same customers and prices.

    Six rows stand out: a price with its point misplaced, a price that another product has, a
    customer in the wrong town, a total with a digit too many, an invoice that was entered twice,
    and a standing order that is very large and right.

    >>> make_invoices().shape
    (2000, 8)
    """
    start, firm = pd.Timestamp(month), np.random.default_rng(0)
    towns, sizes = firm.choice(_TOWNS, _CUSTOMERS), firm.uniform(8, 40, _CUSTOMERS)
    rng = np.random.default_rng([start.year, start.month])
    customer, product = rng.integers(0, _CUSTOMERS, _ROWS), rng.choice(list(_PRICES), _ROWS)
    days = rng.choice(pd.bdate_range(start, start + pd.offsets.MonthEnd()), _ROWS)
    table = pd.DataFrame({
        "date": np.sort(days + rng.integers(8 * 60, 18 * 60, _ROWS).astype("timedelta64[m]")),
        "customer": [f"C{100 + at}" for at in customer],
        "town": towns[customer],
        "product": product,
        "quantity": np.ceil(sizes[customer] * rng.uniform(0.5, 1.5, _ROWS)).astype(np.int64),
        "price": [_PRICES[name] for name in product],
    })  # fmt: skip
    point, price, town, total, twice, large = rng.choice(_ROWS - 10, 6, replace=False)
    table.loc[point, "price"] *= 10
    table.loc[price, ["product", "price"]] = "Green tea", _PRICES["Cocoa"]
    table.loc[town, "town"] = next(name for name in _TOWNS if name != table["town"][town])
    table.loc[large, ["customer", "town", "product"]] = "C100", towns[0], "Paper cups"
    table.loc[large, ["quantity", "price"]] = 900, _PRICES["Paper cups"]
    table["total"] = table["quantity"] * table["price"]
    table.loc[total, "total"] *= 10
    table.iloc[twice + 1] = table.iloc[twice]
    numbers = [f"INV-{start:%y%m}-{at:04}" for at in range(1, _ROWS + 1)]
    table.insert(0, "invoice_no", numbers)
    return table.round({"price": 2, "total": 2})
