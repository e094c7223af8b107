//! `serviceaccounts/token`, which issues a token and stores nothing.

use std::time::Duration;

use rollcall_api::{Api, Fields, Subresource};
use rollcall_objects::status::{StatusCause, StatusError};
use rollcall_objects::{Key, Kind};
use serde_json::{Value, json};

use crate::authentication::{BoundObjects, ObjectReference};
use crate::request::ResourceRequest;
use crate::response::{self, HttpResponse, Result};

const DEFAULT_SECONDS: i64 = 3600;
const MIN_SECONDS: i64 = 600;
const MAX_SECONDS: i64 = 1 << 32;

impl ResourceRequest<'_> {
    pub(crate) async fn request_token(&self) -> Result<HttpResponse> {
        let (live, key) = (&self.connection.live, &self.key);
        let issuer = &self.connection.credentials.authenticator.service_accounts;
        let request = self.admitted_body(Subresource::Token).await?;
        let (mut metadata, asked) = (request["metadata"].clone(), &request["spec"]);
        let name = metadata["name"].text();
        if !name.is_empty() && key.name != name {
            let detail = "must match the service account name if specified";
            return Err(invalid(&key.name, "metadata.name", &metadata["name"], detail));
        }
        let bound = live.read(|api| bind(api, key, &request)).await?;

        let mut seconds = lifetime(asked)?;
        if let Some(longest) = issuer.max_seconds.filter(|longest| seconds > *longest) {
            let warning =
                format!("requested expiration of {seconds} seconds shortened to {longest} seconds");
            self.warnings.lock().await.push(warning);
            seconds = longest;
        }
        let audiences = match asked["audiences"].items() {
            [] => json!(issuer.audiences),
            named => json!(named),
        };
        let now = live.now().whole_seconds();
        let expiry = now + Duration::from_secs(seconds.unsigned_abs());
        let token = issuer.issue(&bound, &audiences, now, expiry).map_err(StatusError::internal)?;
        (metadata["name"], metadata["uid"]) = (json!(key.name), json!(bound.serviceaccount.uid));
        metadata["creationTimestamp"] = json!(now);
        let reply = json!({
            "apiVersion": request["apiVersion"], "kind": request["kind"], "metadata": metadata,
            "spec": {"audiences": audiences, "expirationSeconds": seconds, "boundObjectRef": asked["boundObjectRef"]},
            "status": {"token": token, "expirationTimestamp": expiry},
        });
        Ok(response::json(201, reply))
    }
}

fn lifetime(spec: &Value) -> Result<i64> {
    let detail = match spec["expirationSeconds"].as_i64().unwrap_or(DEFAULT_SECONDS) {
        seconds @ MIN_SECONDS..=MAX_SECONDS => return Ok(seconds),
        ..MIN_SECONDS => "may not specify a duration less than 10 minutes",
        _ => "may not specify a duration larger than 2^32 seconds",
    };
    Err(invalid("", "spec.expirationSeconds", &spec["expirationSeconds"], detail))
}

/// Finds the account, and the object with which the token is to die.
fn bind(api: &Api, account: &Key, request: &Value) -> Result<BoundObjects> {
    let serviceaccount = refer_to(api, Kind::SERVICE_ACCOUNT, account)?;
    let (claimed, uid) = (request["metadata"]["uid"].text(), &serviceaccount.uid);
    if !claimed.is_empty() && claimed != uid {
        let cause = format!(
            "the UID in the token request ({claimed}) does not match the UID of the service account ({uid})"
        );
        return Err(StatusError::conflict(token_request(), &account.name, cause));
    }
    let mut bound = BoundObjects {
        namespace: account.namespace.to_string(),
        serviceaccount,
        ..BoundObjects::default()
    };
    let reference = &request["spec"]["boundObjectRef"];
    if reference.is_null() {
        return Ok(bound);
    }
    let [api_version, kind, name, claimed] =
        ["apiVersion", "kind", "name", "uid"].map(|field| reference[field].text());
    let (group, version) = api_version.split_once('/').unwrap_or(("", api_version));
    let (kind, key, place) = match (group, kind) {
        ("", "Pod") => {
            bound.node = node_of_pod(api, &account.sibling(name), &account.name)?;
            (Kind::POD, account.sibling(name), &mut bound.pod)
        }
        ("", "Secret") => (Kind::SECRET, account.sibling(name), &mut bound.secret),
        ("", "Node") => (Kind::NODE, Key::cluster_scoped(name), &mut bound.node),
        _ => {
            let message =
                format!("cannot bind token to object of type {group}/{version}, Kind={kind}");
            return Err(StatusError::bad_request(message));
        }
    };
    let object = place.insert(refer_to(api, kind, &key)?);
    if !claimed.is_empty() && claimed != object.uid {
        let cause = format!(
            "the UID in the bound object reference ({claimed}) does not match the UID in record. The object might have been deleted and then recreated"
        );
        // The real server names the kind here, where it names the resource elsewhere.
        return Err(StatusError::conflict(
            Kind::new("v1", kind.name(), kind.name(), true),
            name,
            cause,
        ));
    }
    Ok(bound)
}

/// The pod must run as the account. Its node need not exist.
fn node_of_pod(api: &Api, pod: &Key, account: &str) -> Result<Option<ObjectReference>> {
    let pod = api.read(Kind::POD, pod)?;
    let pod: Value = pod.json.parse().map_err(StatusError::internal)?;
    if pod["spec"]["serviceAccountName"] != account {
        return Err(StatusError::bad_request(format!(
            "cannot bind token for serviceaccount {account:?} to pod running with different serviceaccount name."
        )));
    }
    Ok(pod["spec"]["nodeName"].as_str().map(|name| {
        let node = api.get(Kind::NODE, &Key::cluster_scoped(name));
        let uid = node.map(|node| node.identity().uid.to_string()).unwrap_or_default();
        ObjectReference { name: name.to_owned(), uid }
    }))
}

fn refer_to(api: &Api, kind: Kind, key: &Key) -> Result<ObjectReference> {
    let object = api.get(kind, key).ok_or_else(|| StatusError::not_found(kind, &key.name))?;
    Ok(ObjectReference { name: key.name.to_string(), uid: object.identity().uid.to_string() })
}

fn invalid(name: &str, field: &str, value: &Value, detail: &str) -> StatusError {
    let message = format!("Invalid value: {value}: {detail}");
    let cause =
        StatusCause { reason: "FieldValueInvalid".into(), message, field: field.to_owned() };
    StatusError::invalid(token_request(), name, vec![cause])
}

fn token_request() -> Kind {
    Kind::new("authentication.k8s.io/v1", "TokenRequest", "TokenRequest", true)
}
