"""Call in, verdict out, Ask published. Private to Sayso."""
