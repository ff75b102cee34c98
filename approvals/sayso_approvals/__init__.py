"""An Ask's life, the people who answer it, and all Redis access. Private to Sayso."""
