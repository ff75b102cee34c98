"""The audit log on disk. `chain.py` has the format, `archiver.py` fills it, and `verifying.py` proves it."""
