"""Keeps heavy judging and screening off a gateway's event loop, so that one caller cannot hold up the others."""
