"""An Ask as words, in no platform's terms. Each platform draws these in its own folder of `platforms/`."""
