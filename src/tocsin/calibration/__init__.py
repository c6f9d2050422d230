"""From scores to p-values and thresholds. Internal."""

__all__: list[str] = []
