"""Audit records for people: filters, formats and the report."""
