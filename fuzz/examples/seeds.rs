//! Writes the first inputs of each target to `corpus/`.

#[path = "../../crates/objects/src/patch/samples.rs"]
mod patches;
#[path = "../../crates/objects/src/codec/protobuf/samples.rs"]
mod protobuf;

use std::path::Path;
use std::{fs, io};

use fastrand::Rng;
use rollcall_objects::schema::{self, Schema};
use serde_json::json;

fn main() -> io::Result<()> {
    let rng = &mut Rng::with_seed(0);
    let messages = Schema::get().messages.iter();
    let bodies = messages.filter_map(|it| Some(protobuf::object(rng, it, *it.kinds.first()?).0));
    write("protobuf", bodies)?;
    let pair = |_| json!([patches::pod(rng), patches::patch(rng)]).to_string();
    write("patches", (0..100).map(pair))?;
    let quota =
        "pods is forbidden: exceeded quota: q, requested: cpu=1, used: cpu=4, limited: cpu=4";
    let nodes =
        "0/3 nodes are available: 1 node(s) had untolerated taint {a: b}, 2 Insufficient cpu.";
    let rules = include_str!("../../tests/replies/cel-values.yaml").lines();
    let rules = rules.filter_map(|line| line.split_once("rule: \"")?.1.strip_suffix('"'));
    write("cel", rules)?;
    let pattern = r"(?i)^[\w.-]{1,3}(?P<a>\pL|[[:alpha:]]\Q.\E)*\x{41}$";
    let (url, time) = ("https://me@[::1]:80/a%2Fb?c#d", "2024-02-29T01:02:03.5+01:00");
    write("formats", [pattern, url, time, "-1h2.5s", "3 days", "YQ=="])?;
    let list = r#"{"apiVersion": "v1", "kind": "PodList", "items": [{"a": [1.0]}]}"#;
    let merged = "apiVersion: v1\nkind: Pod\na: &a {b: [-, 0x1, !!str y]}\n<<: *a\nc: |\n  d\n";
    let dump = "apiVersion: v1\nitems:\n- a: |\n    b\n- a: \"b\n  c\"\n- a: [b]\nkind: PodList\n";
    write("manifests", [include_str!("../../examples/web.yaml"), list, merged, dump])?;
    write("messages", [quota, nodes])?;
    write("quantities", ["250m", "-1.5Gi", "+12e-6", ".5E", "1.000000000000000000001Ei"])?;
    write(
        "selectors",
        ["a=1,b!=2,!c\na=1", "x.io/a in (b, c),d notin ()\nx.io/a=c", "a>4,a<9\na=5"],
    )
}

fn write(target: &str, inputs: impl IntoIterator<Item = impl AsRef<[u8]>>) -> io::Result<()> {
    let folder = Path::new(env!("CARGO_MANIFEST_DIR")).join("corpus").join(target);
    fs::create_dir_all(&folder)?;
    let mut numbered = inputs.into_iter().enumerate();
    numbered.try_for_each(|(at, input)| fs::write(folder.join(format!("seed-{at}")), input))
}
