#!/usr/bin/env bash
# Builds the Dockerfile with buildah for kebridge and for an embedder's module, and runs both images
# against the test servers: `make image-test`.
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
  "${buildah[@]}" config --env PATH=/usr/local/go/bin:/usr/local/bin:/usr/bin:/bin ${2:+--env GOMODCACHE=/host/mod --env GOCACHE=/host/build} "$container"
  "${buildah[@]}" commit --quiet --rm "$container" "$1" >/dev/null
}
base build gcc,libc6-dev,ca-certificates
base runtime ""

# image NAME ARGUMENT... builds an image, and prints the name of a container made from it.
# The host lends its Go and its caches, in place of the golang image's own.
image() {
  "${buildah[@]}" build --pull-never --format docker --file "$PWD/Dockerfile" \
    --build-arg BUILD_IMAGE=localhost/build --build-arg RUNTIME_IMAGE=localhost/runtime \
    --volume "$(go env GOROOT):/usr/local/go:ro" \
    --volume "$(go env GOMODCACHE):/host/mod" --volume "$(go env GOCACHE):/host/build" --tag "$@" >&2 &&
    "${buildah[@]}" from --pull-never "$1"
}
plain=$(image kebridge --build-arg VERSION=v1.2.3 .)

module=$(go list -m) checkout=$PWD
mkdir "$store/orders"
(
  cd "$store/orders"
  cp "$checkout/examples/custom-indexer/main.go" .
  go mod init example.com/orders
  go mod edit -replace "$module=$checkout"
  go mod tidy
  go mod vendor
)
embedder=$(image orders --build-arg MAIN=. "$store/orders")

KEBRIDGE_TEST_BUILDAH="${buildah[*]}" KEBRIDGE_TEST_CONTAINER=$plain KEBRIDGE_TEST_EMBEDDER_CONTAINER=$embedder \
  go test -count=1 -v -run '^TestImage' ./deploy
