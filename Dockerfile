# The two bases must have the same glibc, because librdkafka is linked with cgo.
ARG BUILD_IMAGE=golang:1.26.8-bookworm
ARG RUNTIME_IMAGE=debian:bookworm-slim

FROM ${BUILD_IMAGE} AS build
WORKDIR /src
COPY go.mod go.sum ./
RUN go mod download
COPY . .
# For a binary with your own indexer: --build-arg MAIN=./examples/custom-indexer
ARG MAIN=./cmd/kebridge
RUN CGO_ENABLED=1 go build -trimpath -ldflags="-s -w" -o /out/kebridge "${MAIN}"

FROM ${RUNTIME_IMAGE}
COPY --from=build /etc/ssl/certs/ca-certificates.crt /etc/ssl/certs/ca-certificates.crt
COPY --from=build /out/kebridge /usr/local/bin/kebridge
# Every command reads config.json from the working directory: mount it at /etc/kebridge/config.json.
WORKDIR /etc/kebridge
# A number, so that Kubernetes can check runAsNonRoot.
USER 65532:65532
ENTRYPOINT ["/usr/local/bin/kebridge"]
CMD ["run"]
