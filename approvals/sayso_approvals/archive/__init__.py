"""The audit log on disk. `chain.py` has the format, `archiver.py` fills it, and `verifier.py` proves it."""
