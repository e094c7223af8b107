# From the repository's root: docker build -f deploy/Dockerfile -t rollcall:0.1.0 .
FROM rust:1.95-bookworm AS build
WORKDIR /source
COPY . .
RUN cargo build --release --locked

FROM debian:bookworm-slim
COPY --from=build /source/target/release/rollcall /usr/local/bin/rollcall
USER 65532:65532
ENTRYPOINT ["rollcall"]
