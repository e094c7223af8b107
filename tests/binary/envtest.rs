//! `rollcall envtest`, and its two programs as controller-runtime starts them.

use std::fs;
use std::io::{Read, Write};
use std::net::{TcpListener, TcpStream};
use std::path::Path;
use std::process::{Child, Command, Output};

use rcgen::{BasicConstraints, CertificateParams, DnType, IsCa, Issuer, KeyPair};
use rustix::process::{Pid, Signal, kill_process};
use serde_json::{Value, json};
use tempfile::TempDir;

use crate::sandbox::*;

const WHO_AM_I: &str = "/apis/authentication.k8s.io/v1/selfsubjectreviews";

/// A folder with the two programs, and an authority's certificates for the server and two users.
fn assets() -> TempDir {
    let folder = TempDir::new().unwrap();
    let Output { status, stdout, .. } =
        rollcall().arg("envtest").arg(folder.path()).output().unwrap();
    assert!(status.success());
    assert_eq!(String::from_utf8(stdout).unwrap().trim_end(), folder.path().to_str().unwrap());

    let (mut params, key) = (CertificateParams::default(), KeyPair::generate().unwrap());
    params.is_ca = IsCa::Ca(BasicConstraints::Unconstrained);
    fs::write(folder.path().join("ca.crt"), params.self_signed(&key).unwrap().pem()).unwrap();
    let authority = Issuer::new(params, key);
    for (name, group) in [
        ("apiserver", "servers"),
        ("admin", "system:masters"),
        ("jane", "readers"),
        ("stranger", "system:masters"),
    ] {
        let (mut params, key) = (
            CertificateParams::new(["127.0.0.1".to_owned()]).unwrap(),
            KeyPair::generate().unwrap(),
        );
        params.distinguished_name.push(DnType::CommonName, name);
        params.distinguished_name.push(DnType::OrganizationName, group);
        let certificate = if name == "stranger" {
            params.self_signed(&key)
        } else {
            params.signed_by(&key, &authority)
        };
        fs::write(folder.path().join(format!("{name}.crt")), certificate.unwrap().pem()).unwrap();
        fs::write(folder.path().join(format!("{name}.key")), key.serialize_pem()).unwrap();
    }
    folder
}

fn free_port() -> u16 {
    TcpListener::bind("127.0.0.1:0").unwrap().local_addr().unwrap().port()
}

fn api_server(folder: &Path, port: u16) -> Command {
    let mut command = Command::new(folder.join("kube-apiserver"));
    command.current_dir(folder).arg(format!("--secure-port={port}")).args([
        "--allow-privileged=true",
        "--authorization-mode=RBAC",
        "--bind-address=127.0.0.1",
        "--cert-dir=.",
        "--client-ca-file=ca.crt",
        "--etcd-servers=http://127.0.0.1:1",
        "--service-account-issuer=https://issuer.test/",
        "--service-account-key-file=apiserver.crt",
        "--service-account-signing-key-file=apiserver.key",
        "--service-cluster-ip-range=10.0.0.0/24",
    ]);
    command
}

fn until_listening(process: &mut Child, port: u16) -> TcpStream {
    eventually(|| {
        assert_eq!(process.try_wait().unwrap(), None);
        TcpStream::connect(("127.0.0.1", port)).ok()
    })
}

async fn start(flags: &[&str], environment: &[(&str, &str)]) -> Sandbox {
    let (folder, port) = (assets(), free_port());
    let mut command = api_server(folder.path(), port);
    let mut process = command.args(flags).envs(environment.iter().copied()).spawn().unwrap();
    until_listening(&mut process, port);
    let kubeconfig = json!({
        "current-context": "c",
        "contexts": [{"name": "c", "context": {"cluster": "c", "user": "u"}}],
        "users": [{"name": "u", "user": {"client-certificate": "admin.crt", "client-key": "admin.key"}}],
        "clusters": [{"name": "c", "cluster": {"server": format!("https://127.0.0.1:{port}"), "certificate-authority": "ca.crt"}}],
    });
    fs::write(folder.path().join("kubeconfig"), kubeconfig.to_string()).unwrap();
    Sandbox::connect(process, folder).await
}

fn present(sandbox: &mut Sandbox, user: Option<&str>) {
    let file = |extension| {
        Some(
            sandbox.kubeconfig.with_file_name(user?).with_extension(extension).to_str()?.to_owned(),
        )
    };
    (sandbox.config.auth_info.client_certificate, sandbox.config.auth_info.client_key) =
        (file("crt"), file("key"));
    sandbox.client = sandbox.config.clone().try_into().unwrap();
}

fn terminate(process: &mut Child) -> bool {
    kill_process(Pid::from_child(process), Signal::TERM).unwrap();
    process.wait().unwrap().success()
}

fn web() -> Value {
    let mut web = pod("web:1");
    web["metadata"]["name"] = json!("web");
    web
}

#[test]
fn the_folder_is_made_any_number_of_times_but_never_over_a_real_program() {
    let cache = TempDir::new().unwrap();
    let make = |arguments: &[&str]| {
        let mut command = rollcall();
        command.arg("envtest").args(arguments).env("XDG_CACHE_HOME", cache.path());
        command.current_dir(cache.path()).output().unwrap()
    };
    let printed = String::from_utf8(make(&[]).stdout).unwrap();
    assert!(Path::new(printed.trim_end()).join("etcd").exists());
    assert_eq!(make(&[]).stdout, printed.as_bytes());
    assert!(make(&["relative/path"]).stdout.starts_with(b"/"));

    fs::write(cache.path().join("kube-apiserver"), "real").unwrap();
    assert_eq!(make(&["."]).status.code(), Some(1));
    assert_eq!(fs::read_to_string(cache.path().join("kube-apiserver")).unwrap(), "real");
    assert!(!cache.path().join("etcd").exists());
}

#[test]
fn etcd_is_healthy_until_it_is_told_to_stop() {
    let (folder, port) = (assets(), free_port());
    let mut command = Command::new(folder.path().join("etcd"));
    command.arg(format!("--listen-client-urls=http://127.0.0.1:{port}"));
    let mut etcd =
        command.args(["--data-dir", "unused", "--unsafe-no-fsync=true"]).spawn().unwrap();
    let (mut stream, mut reply) = (until_listening(&mut etcd, port), String::new());
    stream.write_all(b"GET /health HTTP/1.0\r\n\r\n").unwrap();
    stream.read_to_string(&mut reply).unwrap();
    assert!(terminate(&mut etcd));
    assert!(reply.starts_with("HTTP/1.0 200"), "{reply}");
}

#[test]
fn help_succeeds_and_does_not_offer_the_insecure_port() {
    let folder = assets();
    for name in ["etcd", "kube-apiserver"] {
        let help = Command::new(folder.path().join(name)).arg("--help").output().unwrap();
        let text = String::from_utf8(help.stdout).unwrap();
        assert!(
            help.status.success() && text.contains("rollcall") && !text.contains("--insecure-port")
        );
    }
}

#[test]
fn a_flag_that_would_change_the_answers_is_refused_by_name() {
    // With the port taken, a server that accepts its flags ends too.
    let (folder, taken) = (assets(), TcpListener::bind("127.0.0.1:0").unwrap());
    let complaint = |flag: &str, variable: &str, value: &str| {
        let mut command = api_server(folder.path(), taken.local_addr().unwrap().port());
        let output = command.arg(flag).env(variable, value).output().unwrap();
        assert_eq!(output.status.code(), Some(1));
        String::from_utf8(output.stderr).unwrap()
    };
    for (flag, expected) in [
        ("--oidc-issuer-url=https://issuer.test", "does not support the flag --oidc-issuer-url"),
        ("--authorization-mode=Webhook", "does not support --authorization-mode=Webhook"),
        ("--feature-gates=MutatingAdmissionPolicy=true", "only the defaults"),
        ("--feature-gates=Absent=true", "unrecognized feature gate: Absent"),
        ("--runtime-config=batch/v1=false", "does not support --runtime-config=batch/v1=false"),
        ("--enable-admission-plugins=Absent", "Absent"),
        ("--service-cluster-ip-range=10.0.0.0/31", "at least 8"),
        ("--service-node-port-range=9-1", "expected a range"),
        ("--client-ca-file=admin.key", "holds no PEM certificate"),
        ("--feature-gates=DynamicResourceAllocation=true", "cannot listen"),
        ("--max-requests-inflight=1", "cannot listen"),
    ] {
        let message = complaint(flag, "ROLLCALL_NODES", "");
        assert!(message.contains(expected), "{flag}: {message}");
    }
    for (variable, expected) in [
        ("ROLLCALL_NODES", "must be a number"),
        ("ROLLCALL_WEBHOOK_SERVICES", "expected NS/NAME"),
        ("ROLLCALL_CONTROLLERS", "unknown controller"),
    ] {
        let message = complaint("--v=0", variable, "many");
        assert!(message.contains(variable) && message.contains(expected), "{message}");
    }
    let message = complaint("--audit-log-path=log", "ROLLCALL_IGNORE_FLAGS", "audit-log-path");
    assert!(message.contains("is ignored") && message.contains("cannot listen"), "{message}");
}

#[tokio::test]
async fn a_client_certificate_names_the_user_if_the_authority_vouches_for_it() {
    let mut sandbox = start(&[], &[]).await;
    present(&mut sandbox, Some("jane"));
    let user = &sandbox.send("POST", WHO_AM_I, &json!({})).await["status"]["userInfo"];
    assert_eq!(
        (&user["username"], &user["groups"]),
        (&json!("jane"), &json!(["readers", "system:authenticated"]))
    );
    for (user, path, expected) in [
        (Some("jane"), "pods", 403),
        (Some("stranger"), "pods", 401),
        (None, "pods", 403),
        (None, "/healthz", 200),
        (Some("admin"), "pods", 200),
    ] {
        present(&mut sandbox, user);
        assert_eq!(sandbox.code("GET", path).await, expected, "{user:?} at {path}");
    }
    assert!(terminate(&mut sandbox.process));
}

#[tokio::test]
async fn always_allow_admits_every_user_but_nobody_without_credentials() {
    let mut sandbox = start(&["--authorization-mode=AlwaysAllow"], &[]).await;
    for (user, expected) in [(Some("jane"), 200), (None, 401)] {
        present(&mut sandbox, user);
        assert_eq!(sandbox.code("GET", "secrets").await, expected);
    }
}

#[tokio::test]
async fn a_bare_server_has_the_built_in_objects_and_runs_nothing() {
    let sandbox = start(&["--disable-admission-plugins=ServiceAccount"], &[]).await;
    sandbox.send("POST", "pods", &web()).await;
    assert_eq!(
        sandbox.get("endpoints/kubernetes").await["subsets"][0]["ports"][0]["port"],
        sandbox.config.cluster_url.port_u16().unwrap()
    );
    let authentication = sandbox
        .get("/api/v1/namespaces/kube-system/configmaps/extension-apiserver-authentication")
        .await;
    assert_eq!(
        authentication["data"]["client-ca-file"],
        fs::read_to_string(sandbox.kubeconfig.with_file_name("ca.crt")).unwrap()
    );
    for path in [
        "/api/v1/nodes",
        "serviceaccounts",
        "configmaps",
        "events",
        "/apis/storage.k8s.io/v1/storageclasses",
    ] {
        assert_eq!(sandbox.list(path).await, [Value::Null; 0], "{path}");
    }
}

#[tokio::test]
async fn the_environment_asks_for_controllers_and_nodes() {
    let sandbox = start(&[], &[("ROLLCALL_CONTROLLERS", "*"), ("ROLLCALL_NODES", "2")]).await;
    assert_eq!(sandbox.list("/api/v1/nodes").await.len(), 2);
    sandbox.send("POST", "/api/v1/namespaces", &json!({"metadata": {"name": "lab"}})).await;
    sandbox.send("POST", "/api/v1/namespaces/lab/pods", &web()).await;
    sandbox
        .until("/api/v1/namespaces/lab/pods/web", |web| web["status"]["phase"] == "Running")
        .await;
    assert_eq!(sandbox.code("DELETE", "/api/v1/namespaces/lab").await, 200);
    sandbox.until("/api/v1/namespaces/lab", |reply| reply["code"] == 404).await;
}

#[tokio::test]
async fn services_take_their_addresses_and_ports_from_the_ranges_named() {
    let flags = [
        "--service-cluster-ip-range=10.7.0.0/24,fd00::/112",
        "--service-node-port-range=20000-20000",
    ];
    let sandbox = start(&flags, &[]).await;
    assert_eq!(sandbox.get("services/kubernetes").await["spec"]["clusterIP"], "10.7.0.1");
    let spec =
        json!({"type": "NodePort", "ipFamilyPolicy": "RequireDualStack", "ports": [{"port": 80}]});
    let web =
        sandbox.send("POST", "services", &json!({"metadata": {"name": "web"}, "spec": spec})).await;
    let address = |index: usize| web["spec"]["clusterIPs"][index].as_str().unwrap();
    assert!(address(0).starts_with("10.7.0.") && address(1).starts_with("fd00::"), "{web}");
    assert_eq!(web["spec"]["ports"][0]["nodePort"], 20_000);
}
