#!/usr/bin/env bash
# Install the built wheel as a user would, with no constraints and outside the checkout, and use it.
set -euo pipefail
python=$1
manual=$(realpath "$(dirname "$0")/../docs/python.md")
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT

"$python" -m pip wheel --quiet --no-deps --wheel-dir "$scratch" "$(dirname "$0")/.."
cd "$scratch"
"$python" -m venv venv
export TEXTGEN_HOME=$scratch/home

# The manual's first example must run with only the packages that the manual lists.
read -ra packages < <(sed -n 's/^pip install \([^-].*\)/\1/p' "$manual")
venv/bin/python -m pip install --quiet --no-compile "${packages[@]}"
venv/bin/python -m pip install --quiet --no-compile --no-deps ./*.whl
awk '/^```$/ && found { exit } found; /^```python$/ { found = 1 }' "$manual" >example.py
venv/bin/python example.py >example.txt
grep -q "^Names: Th" example.txt

venv/bin/python -m pip install --quiet --no-compile ./*.whl

# A top-level package of this name would collide with a user's own.
venv/bin/python -c 'import importlib.util; assert not importlib.util.find_spec("assets")'

venv/bin/textgen-tui train speeches:washington --steps 30 --out model.safetensors
for model in model.safetensors starter; do
    text=$(venv/bin/textgen-tui generate "$model" --length 40)
    test "${#text}" -ge 30
done
venv/bin/textgen-tui export model.safetensors report.html
grep -q "<svg" report.html
echo "The wheel generates without TensorFlow, and installs, trains, writes and reports."
