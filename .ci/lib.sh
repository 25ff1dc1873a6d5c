# shellcheck shell=bash
# What the scripts in this folder share. It moves to the repository's root.
set -euo pipefail
cd "$(dirname "${BASH_SOURCE[0]}")/.."

version=$(sed -n 's/^ *dockerImageTag: //p' metadata.yaml)
tools=${XDG_CACHE_HOME:-$HOME/.cache}/source-salesforce-ci
# The flags of a release, as in the Dockerfile. Iceberg's libraries take minutes to compile
# for each set of flags, so every check of the tagged code uses these, and none adds -race.
release_flags='-tags=iceberg -trimpath'
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT

step() { printf '\n== [%ds] %s\n' "$SECONDS" "$*"; }
fail() { echo "$0: $*" >&2; exit 1; }
have() { command -v "$1" >/dev/null; }
as_root() { if ((EUID == 0)); then "$@"; else sudo "$@"; fi; }

# as_released COMMAND... runs Go, or a tool that calls it, with the flags of a release.
as_released() { CGO_ENABLED=1 GOFLAGS="$(go env GOFLAGS) $release_flags" "$@"; }

# expect PATTERN COMMAND... needs the command to succeed and to print the pattern.
expect() {
  local pattern=$1
  shift
  if ! "$@" >"$scratch/output" 2>&1 || ! grep -Eq -- "$pattern" "$scratch/output"; then
    tail -n 20 "$scratch/output" | cut -c 1-400 >&2
    fail "expected success and /$pattern/ from: $*"
  fi
}
