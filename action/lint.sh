#!/usr/bin/env bash
set -euo pipefail
root=$(cd "$(dirname "$0")/.." && pwd)
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
cd "$scratch"
micromamba create --yes --quiet --prefix "$scratch/env" --override-channels --channel conda-forge actionlint shellcheck
PATH=$scratch/env/bin:$PATH
shellcheck "$root"/action/*.sh

# actionlint reads an action only through a workflow that uses it by its path.
mkdir -p .git .github/workflows agent
cp "$root/action.yml" agent
sed 's|OWNER/mini-agent@COMMIT|./agent|' "$root/examples/fan-out.yml" > .github/workflows/fan-out.yml
actionlint
