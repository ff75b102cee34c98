"""The routes of the public HTTP API, one module for each subject."""
