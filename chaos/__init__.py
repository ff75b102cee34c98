"""Runs a real fleet under faults, and checks that its promises held. See docs/internals/chaos.md."""
