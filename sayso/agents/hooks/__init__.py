"""The hook's command line, and the gateway's reading of what a hook sends."""
