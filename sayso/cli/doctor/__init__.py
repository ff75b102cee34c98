"""`sayso doctor`. Start at `examining.py`; each of the other files looks at one part."""
