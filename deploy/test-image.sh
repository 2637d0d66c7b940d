#!/usr/bin/env bash
# Builds the Dockerfile with buildah and runs the image against the test servers: `make image-test`.
# It needs no container daemon and pulls no image, since debootstrap makes the two bases.
set -euo pipefail
cd "$(dirname "$0")/.."

fail() { echo "test-image: $*" >&2; exit 1; }
[ "$(id -u)" = 0 ] || fail "debootstrap needs root"
[ -n "${KEBRIDGE_TEST_KAFKA:-}" ] || fail "no test servers: run make image-test"
for tool in buildah debootstrap; do
  command -v $tool >/dev/null || fail "$tool is not installed: apt install $tool"
done

cache=/var/cache/kebridge/image
store=$(mktemp -d)
trap 'rm -rf --one-file-system "$store"' EXIT
export BUILDAH_ISOLATION=chroot
buildah=(buildah --storage-driver vfs --root "$store/root" --runroot "$store/run")

# base NAME PACKAGES makes a Debian 12 image.
base() {
  local tree=$cache/$1 container
  if [ ! -e "$tree.complete" ]; then
    rm -rf --one-file-system "$tree"
    mkdir -p "$tree"
    debootstrap --variant=minbase ${2:+--include="$2"} bookworm "$tree" >"$tree.log" || fail "debootstrap failed: see $tree.log"
    rm -rf --one-file-system "${tree:?}"/var/cache/apt/archives/*.deb "${tree:?}"/dev/*
    touch "$tree.complete"
  fi
  container=$("${buildah[@]}" from scratch)
  cp -a "$tree/." "$("${buildah[@]}" mount "$container")"
  "${buildah[@]}" config --env PATH=/usr/local/go/bin:/usr/local/bin:/usr/bin:/bin "$container"
  "${buildah[@]}" commit --quiet --rm "$container" "$1" >/dev/null
}
base build gcc,libc6-dev,ca-certificates
base runtime ""

# The host lends its Go and its caches, in place of the golang image's own.
go mod download
"${buildah[@]}" build --pull-never --tag kebridge \
  --build-arg BUILD_IMAGE=localhost/build --build-arg RUNTIME_IMAGE=localhost/runtime \
  --volume "$(go env GOROOT):/usr/local/go:ro" \
  --volume "$(go env GOMODCACHE):/root/go/pkg/mod" \
  --volume "$(go env GOCACHE):/root/.cache/go-build" .

container=$("${buildah[@]}" from --pull-never kebridge)
KEBRIDGE_TEST_BUILDAH="${buildah[*]}" KEBRIDGE_TEST_CONTAINER=$container \
  go test -count=1 -v -run '^TestImage' ./deploy
