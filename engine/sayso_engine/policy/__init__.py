"""What the operator and the project wrote: `policy.toml` and `.sayso.toml`."""
