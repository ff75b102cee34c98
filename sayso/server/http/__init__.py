"""What every HTTP server here needs: listeners, TLS, idle connections, and JSON within limits."""
