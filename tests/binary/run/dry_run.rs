//! `rollcall run --dry-run`.

use rustix::process::Signal;

use super::process::{Rollcall, scale, unmanaged_sandbox};
use crate::sandbox::{Sandbox, rollcall};

fn dry_run(sandbox: &Sandbox) -> (Option<i32>, String) {
    let mut command = rollcall();
    command.env_clear().args(["run", "--dry-run", "--kubeconfig"]).arg(&sandbox.kubeconfig);
    let output = command.output().unwrap();
    (output.status.code(), String::from_utf8(output.stdout).unwrap())
}

#[tokio::test]
async fn it_prints_the_writes_without_making_them_and_none_once_they_are_made() {
    let sandbox = unmanaged_sandbox().await;
    let before = sandbox.get("deployments/web").await;
    let (code, printed) = dry_run(&sandbox);
    let count = |write| printed.lines().filter(|line| line.starts_with(write)).count();
    assert_eq!(
        (code, count("create ReplicaSet default/web-"), count("create Pod default/web-")),
        (Some(3), 1, 2),
        "{printed}"
    );
    assert_eq!(sandbox.get("deployments/web").await, before);
    assert_eq!(sandbox.list("replicasets").await.len(), 0);

    let mut copy = Rollcall::start(&sandbox.kubeconfig, &["--leader-elect=false"]);
    scale(&sandbox, 2).await;
    copy.signal(Signal::TERM);
    assert_eq!(copy.exit_code().await, Some(0));
    assert_eq!(dry_run(&sandbox), (Some(0), String::new()));
}
