#!/usr/bin/env bash
# Builds mini-agent beside the action, and readies the runner for the sandbox. What is there already is left alone.
set -euo pipefail

if [ "$(uname)" != Linux ]; then
  echo '::error::The sandbox needs Linux. Use runs-on: ubuntu-24.04 or later.'
  exit 1
fi

as_root() {
  if [ "$(id -u)" = 0 ]; then "$@"; else sudo --non-interactive "$@"; fi
}

if ! command -v bwrap > /dev/null; then
  as_root apt-get update -qq
  as_root apt-get install -qq --yes --no-install-recommends bubblewrap
fi

# Ubuntu 24.04 gives user namespaces only to programs with an AppArmor profile. The limit stays for all others.
if [ "$(sysctl -n kernel.apparmor_restrict_unprivileged_userns 2> /dev/null)" = 1 ] &&
  ! bwrap --unshare-user --unshare-net --dev-bind / / true 2> /dev/null; then
  as_root apparmor_parser --replace << 'PROFILE'
abi <abi/4.0>,
profile bwrap /usr/bin/bwrap flags=(unconfined) {
  userns,
}
PROFILE
fi

cd "$(dirname "$0")/.."
if [ ! -f dist/index.js ]; then
  npm ci --include=dev --ignore-scripts --no-audit --no-fund
  node scripts/build.js
fi
