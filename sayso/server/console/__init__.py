"""The web console. Its routes under `/console/` serve its own pages, and are private."""
