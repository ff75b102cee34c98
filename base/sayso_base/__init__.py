"""What knows nothing of Asks: errors, times, settings, files and untrusted text. Private to Sayso."""
