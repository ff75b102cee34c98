"""The probes: what a threat would lose, read from the disk. They change nothing, and run no code of a project's."""
