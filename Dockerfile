# The two bases must have the same glibc, because librdkafka is linked with cgo.
ARG BUILD_IMAGE=golang:1.26.8-bookworm
ARG RUNTIME_IMAGE=debian:bookworm-slim

# This stage cross-compiles and the next runs nothing, so no platform needs emulation.
FROM --platform=$BUILDPLATFORM ${BUILD_IMAGE} AS build
ARG TARGETARCH
RUN [ "$TARGETARCH" = "$(go env GOHOSTARCH)" ] || \
    { apt-get update -qq && apt-get install -qq --no-install-recommends "crossbuild-essential-$TARGETARCH"; }
WORKDIR /src
COPY . .
# The main package. The build context may be an embedder's own module.
ARG MAIN=./cmd/kebridge
ARG VERSION
RUN --mount=type=cache,target=/go/pkg/mod --mount=type=cache,target=/root/.cache/go-build \
    CC=$(echo "$TARGETARCH" | sed 's/amd64/x86_64/; s/arm64/aarch64/')-linux-gnu-gcc; \
    [ "$TARGETARCH" != "$(go env GOHOSTARCH)" ] || CC=gcc; \
    CC=$CC CGO_ENABLED=1 GOARCH=$TARGETARCH go build -trimpath -o /out/kebridge \
    -ldflags "-s -w -X github.com/eventor-bridge/kafka-elastic-bridge/internal/observe/monitor.version=$VERSION" "$MAIN"

# The platform is named, or buildah 1.28 keeps that of the stage before. Time zones are in the binary.
FROM --platform=$TARGETPLATFORM ${RUNTIME_IMAGE}
LABEL org.opencontainers.image.title=kebridge org.opencontainers.image.licenses=Apache-2.0
COPY --from=build /etc/ssl/certs/ca-certificates.crt /etc/ssl/certs/ca-certificates.crt
COPY --from=build /out/kebridge /usr/local/bin/kebridge
# Every command reads config.json from the working directory: mount it at /etc/kebridge/config.json.
WORKDIR /etc/kebridge
# A number, so that Kubernetes can check runAsNonRoot.
USER 65532:65532
ENV KEBRIDGE_LISTEN=:9464
EXPOSE 9464
HEALTHCHECK --interval=20s --timeout=15s CMD ["/usr/local/bin/kebridge", "health"]
ENTRYPOINT ["/usr/local/bin/kebridge"]
CMD ["run"]
