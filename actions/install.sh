#!/usr/bin/env bash
# Installs Sayso from this checkout into $RUNNER_TEMP/sayso, once in a job. The job's PATH and Python stay as they are.
set -euo pipefail
# Away from the workspace, whose files python and uv would otherwise read.
cd "$(dirname "$0")/.."

bin=$RUNNER_TEMP/sayso/bin
if [ -x "$bin/sayso" ]; then exit 0; fi

python3 -c 'import sys; sys.exit(sys.version_info < (3, 11) and "Sayso needs Python 3.11 or newer. Run actions/setup-python first.")'
python3 -m venv "$RUNNER_TEMP/sayso"
"$bin/pip" install --quiet --disable-pip-version-check --constraint requirements.lock uv
"$bin/uv" pip install --quiet --python "$bin/python" --constraint requirements.lock .
