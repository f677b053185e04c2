# docker build -f Containerfile -t herdsman:0.1.0 .
FROM rust:1.100-bookworm AS build
WORKDIR /src
COPY . .
RUN cargo build --locked --release --package herdsman \
 && deploy/image/assemble.sh target/release/herdsman /image

FROM scratch
COPY --from=build /image /
USER 65532:65532
WORKDIR /
# Gardener gives its provider container arguments and no command. Every other user of the image names a command.
ENTRYPOINT ["/machine-controller"]
