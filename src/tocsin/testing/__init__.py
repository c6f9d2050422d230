"""The contract that every detector is held to, for authors of their own."""

from tocsin.testing._contract import check_detector

__all__ = ["check_detector"]
