# The source is the default target; the destination is --target destination.
# The runtime image needs sh, sleep and mv for Airbyte, and a glibc and
# libstdc++ no older than the build image's for DuckDB.
ARG BUILD_IMAGE=golang:1.26-bookworm
ARG RUNTIME_IMAGE=debian:bookworm-slim

FROM ${BUILD_IMAGE} AS build
WORKDIR /src
COPY . .
RUN CGO_ENABLED=1 go build -tags iceberg -trimpath -ldflags='-s -w' -o /out/source-salesforce .

FROM ${RUNTIME_IMAGE} AS runtime
RUN useradd --uid 1000 --user-group --create-home airbyte && install -d -o airbyte -g airbyte /data
COPY --from=build /etc/ssl/certs/ca-certificates.crt /etc/ssl/certs/
COPY --from=build /src/LICENSE /src/docs /usr/share/doc/source-salesforce/
COPY --from=build /out/source-salesforce /usr/local/bin/
USER 1000:1000
WORKDIR /data
LABEL io.airbyte.version=0.2.0

# Airbyte ignores ENTRYPOINT and evaluates AIRBYTE_ENTRYPOINT in a shell.
FROM runtime AS destination
LABEL io.airbyte.name=destination-duckdb
ENV AIRBYTE_ENTRYPOINT="/usr/local/bin/source-salesforce destination"
ENTRYPOINT ["/usr/local/bin/source-salesforce", "destination"]

FROM runtime AS source
LABEL io.airbyte.name=source-salesforce
ENV AIRBYTE_ENTRYPOINT="/usr/local/bin/source-salesforce"
ENTRYPOINT ["/usr/local/bin/source-salesforce"]
