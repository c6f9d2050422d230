"""From a live source to a paged person. Start at `runner`, then `monitor`.

This file imports nothing, so that listing incidents needs neither the extra nor NumPy.
"""
