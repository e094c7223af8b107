//! The allocator, and having it give freed memory back.

use std::convert::Infallible;
use std::thread;
use std::time::Duration;

/// Reading and writing JSON is mostly allocation.
#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

const PURGE_INTERVAL: Duration = Duration::from_secs(5);

/// mimalloc returns freed pages to the system only in the course of later work, so a process that
/// turns idle would keep its peak. It also does so when a thread that has allocated ends, and
/// that is the only way to ask for it without `unsafe`.
pub(crate) async fn keep_purging() -> Infallible {
    loop {
        tokio::time::sleep(PURGE_INTERVAL).await;
        let allocate = || drop(std::hint::black_box(Box::new(0)));
        if let Err(cause) = thread::Builder::new().spawn(allocate) {
            tracing::debug!("cannot return freed memory: {cause}");
        }
    }
}
