# One image for the broker, the operator and the CLI. `./dev image` builds it.
ARG BASE_IMAGE=debian:bookworm-slim

FROM $BASE_IMAGE AS build
WORKDIR /src
COPY scripts/common.sh scripts/install-packages.sh scripts/
RUN scripts/install-packages.sh build node
COPY . .
RUN scripts/build.sh tidings tidings-broker tidings-operator

FROM $BASE_IMAGE
COPY scripts/common.sh scripts/install-packages.sh /tmp/scripts/
RUN /tmp/scripts/install-packages.sh runtime \
    && apt-get clean \
    && rm -rf /tmp/scripts /var/lib/apt/lists/* \
    && install -d -o 65532 -g 65532 /var/lib/tidings
COPY --from=build /src/build/bin/tidings /src/build/bin/tidings-broker \
    /src/build/bin/tidings-operator /usr/local/bin/
# Fails the build if a shared library is missing.
RUN tidings --version && tidings-broker --version && tidings-operator --version
USER 65532:65532
WORKDIR /var/lib/tidings
ENTRYPOINT ["/usr/local/bin/tidings-broker"]
