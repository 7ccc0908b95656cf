# From the repository's root: docker build -f deploy/Dockerfile .
FROM golang:1.26-alpine AS build
ENV CGO_ENABLED=0 GOTOOLCHAIN=auto
WORKDIR /src
COPY go.mod go.sum ./
RUN go mod download
COPY . .
ARG VERSION=devel
RUN go build -trimpath -buildvcs=false -ldflags "-s -w -X main.version=$VERSION" -o /flaketrail ./cmd/flaketrail

FROM alpine:3.22
# Postgres's client is for backup and restore, and must be of the server's major version.
ARG POSTGRES=17
# OpenShift runs an image as any user of group 0.
RUN apk add --no-cache ca-certificates "postgresql$POSTGRES-client" && install -d -o 65532 -g 0 -m 770 /data
COPY --from=build /flaketrail /usr/local/bin/flaketrail
USER 65532:0
WORKDIR /data
EXPOSE 8080
ENTRYPOINT ["flaketrail"]
CMD ["serve", "--listen=0.0.0.0:8080"]
