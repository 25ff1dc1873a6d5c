# shellcheck shell=bash
# Defines `engine`: Docker where an engine runs, else rootful podman with runc.

runtime_image=localhost/source-salesforce-stand-in-runtime
build_image=localhost/source-salesforce-stand-in-build
# A sandbox may forbid both network namespaces and podman's default limits.
confined=(--network=host --ulimit nofile=1024:1024 --ulimit nproc=1024:1024)

if docker info >/dev/null 2>&1; then
  engine_name=docker
  engine() { docker "$@"; }
else
  engine_name=podman
  engine() { as_root podman --runtime runc "$@"; }
fi
