"""Suffixes to an order's id, for reports that stand beside the order's own.

They are kept apart from `orders` so that reading reports does not import pydantic.
"""

WITHDRAWN = "-withdrawn"
"""Names the report that an update, once applied, has been left out or taken back into use."""

REPLAYED = "-replayed"
"""Names the refusal of an order that arrived again after it had been carried out."""
