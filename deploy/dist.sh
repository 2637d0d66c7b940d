#!/usr/bin/env bash
# Builds release archives and their checksums: `make dist`. Usage: dist.sh FOLDER VERSION ARCH...
set -euo pipefail
mkdir -p "$1"
out=$(cd "$1" && pwd) version=$2
shift 2
cd "$(dirname "$0")/.."

fail() { echo "dist: $*" >&2; exit 1; }
stage=$(mktemp -d)
trap 'rm -rf "$stage"' EXIT
export CGO_ENABLED=1
os=$(go env GOOS)

for arch; do
  cc=$(go env CC)
  if [ "$arch" != "$(go env GOHOSTARCH)" ]; then
    case $arch in
      amd64) cc=x86_64-linux-gnu-gcc ;;
      arm64) cc=aarch64-linux-gnu-gcc ;;
      *) fail "librdkafka comes for amd64 and arm64, not for $arch" ;;
    esac
    command -v "$cc" >/dev/null || fail "$cc is not installed: apt install crossbuild-essential-$arch"
  fi
  name=kebridge-$version-$os-$arch
  tree=$stage/$name
  GOARCH=$arch CC=$cc go build -trimpath -o "$tree/kebridge" \
    -ldflags "-s -w -X $(go list -m)/internal/observe/monitor.version=$version" ./cmd/kebridge

  shopt -s nullglob nocaseglob
  cp -R README* CHANGELOG.md LICENSE config.json.example config.schema.json docs examples "$tree"
  mkdir "$tree/deploy"
  cp -R deploy/helm deploy/monitoring "$tree/deploy"
  # The binary holds these modules, and librdkafka with the libraries that it bundles.
  go list -deps -f '{{with .Module}}{{if not .Main}}{{.Path}} {{.Dir}}{{end}}{{end}}' ./cmd/kebridge | sort -u |
    while read -r module dir; do
      for licence in "$dir"/{licen[cs]e,copying,notice}* "$dir"/kafka/librdkafka_vendor/licenses*; do
        [ ! -f "$licence" ] || { printf '\n===== %s: %s =====\n\n' "$module" "${licence#"$dir"/}"; cat "$licence"; }
      done
    done >"$tree/THIRD-PARTY-LICENSES"

  tar -C "$stage" -czf "$out/$name.tar.gz" "$name"
done

cd "$out"
sha256sum "kebridge-$version"-*.tar.gz | tee "kebridge-$version.sha256"
