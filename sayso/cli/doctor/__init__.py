"""`sayso doctor`. Start at `examination.py`; each of the other files looks at one part."""
