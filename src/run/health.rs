//! `/healthz`, `/readyz` and `/metrics`.

use std::convert::Infallible;
use std::net::{Ipv4Addr, SocketAddr};

use anyhow::{Context, Result};
use rollcall_client::{ApiClient, Leadership};
use rollcall_server::{Page, serve_pages};
use tokio::net::TcpListener;

const DEFAULT_PORT: u16 = 10269;

/// Without an address, a second copy on one machine takes any free port of loopback.
pub(super) async fn listen(address: Option<SocketAddr>) -> Result<TcpListener> {
    let candidates = address.map_or_else(
        || [DEFAULT_PORT, 0].map(|port| (Ipv4Addr::LOCALHOST, port).into()).to_vec(),
        |it| vec![it],
    );
    let listener = TcpListener::bind(&*candidates).await;
    let listener = listener.with_context(|| {
        format!("cannot listen on {}; choose another --metrics-bind-address", candidates[0])
    })?;
    tracing::info!("health and metrics are at http://{}", listener.local_addr()?);
    Ok(listener)
}

pub(super) async fn serve(
    listener: TcpListener,
    server: ApiClient,
    leadership: Leadership,
    lease: String,
) -> Infallible {
    serve_pages(listener, move |path| match path {
        "/healthz" => Page::text(200, "ok"),
        "/readyz" if server.metrics().is_following() => Page::text(200, "ok"),
        "/readyz" => Page::text(503, "not every kind is listed and watched"),
        "/metrics" => match server.metrics().encode(&lease, leadership.is_in_force()) {
            Ok(body) => Page {
                code: 200,
                content_type: "application/openmetrics-text; version=1.0.0; charset=utf-8",
                body,
            },
            Err(cause) => Page::text(500, cause),
        },
        _ => Page::text(404, "there are /healthz, /readyz and /metrics"),
    })
    .await
}
