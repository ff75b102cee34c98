"""The hook that an agent runs. These files are copied into the home, so they keep to the standard library."""
