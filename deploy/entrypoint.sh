#!/bin/sh
# Sayso reads its config from its home, and also writes there. Links let the config stay on a read-only mount, where
# edits are still seen. A file that is missing there stops the start, so no gateway runs without its policy.
set -eu
umask 077
mkdir -p "$SAYSO_HOME"
ln -sf "$CONFIGURATION_DIRECTORY/config.toml" "$CONFIGURATION_DIRECTORY/policy.toml" "$SAYSO_HOME/"
exec sayso "$@"
