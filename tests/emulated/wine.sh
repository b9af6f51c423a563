#!/usr/bin/env bash
# Put a Windows Python with skerry's dependencies in the folder $1. It needs micromamba and binutils.
set -euo pipefail
CONDA_OVERRIDE_WIN=10 micromamba create -y -q -p "$1" --platform win-64 -c conda-forge python=3.14
rm -rf "$1/lib" # Windows would take it for Lib.
rm "$1/DLLs/_wmi.pyd" # It needs a function that Wine 8 lacks, and `platform` can do without it.
.venv/bin/python - >"$1/requirements.txt" <<'PYTHON'
import tomllib
print(*tomllib.load(open("pyproject.toml", "rb"))["project"]["dependencies"], sep="\n")
PYTHON
.venv/bin/pip install --quiet --no-compile --no-warn-conflicts --platform win_amd64 --only-binary :all: \
    --target "$1/Lib/site-packages" -r "$1/requirements.txt" colorama gymnasium
# Wine 8 lacks this library, which polars needs for one function.
cd "$1"
echo "EXPORTS ProcessPrng = advapi32.SystemFunction036" >random.def
ld -m i386pep --shared -e 0 random.def -o bcryptprimitives.dll
