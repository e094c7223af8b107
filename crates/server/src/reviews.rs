//! The `*Review` kinds, which are answered and never stored.

use rollcall_api::{Fields, Subresource};
use rollcall_objects::status::StatusError;
use serde_json::{Value, json};

use crate::authentication::Authenticated;
use crate::request::ResourceRequest;
use crate::response::{self, HttpResponse, Result};

impl ResourceRequest<'_> {
    pub(crate) async fn review(&self) -> Result<HttpResponse> {
        let (live, kind, user) = (&self.connection.live, self.kind, &*self.user);
        let mut review = self.admitted_body(Subresource::None).await?;
        review["status"] = match kind.name() {
            "SelfSubjectReview" => {
                review["metadata"] = json!({"creationTimestamp": live.now()});
                json!({"userInfo": user})
            }
            "TokenReview" => self.review_token(&review["spec"]).await?,
            "SelfSubjectRulesReview" => {
                let status = live.read(|api| api.review_rules(&review, user)).await?;
                (review["metadata"], review["spec"]) = (json!({}), json!({}));
                status
            }
            _ => live.read(|api| api.review_access(kind, &review, user)).await?,
        };
        Ok(response::json(201, review))
    }

    /// The body of a POST that stores nothing, once it is decoded and has passed admission.
    pub(crate) async fn admitted_body(&self, subresource: Subresource) -> Result<Value> {
        let body = self.body.object()?;
        self.write(self.options("CreateOptions")?, |api, options, now| {
            api.admit(self.kind, &self.key, subresource, body.clone(), options, now)
        })
        .await
    }

    async fn review_token(&self, spec: &Value) -> Result<Value> {
        let token = spec["token"].text();
        if token.is_empty() {
            return Err(StatusError::bad_request(
                "token is required for TokenReview in authentication",
            ));
        }
        let wanted: Vec<_> =
            spec["audiences"].items().iter().map(|name| name.text().to_owned()).collect();
        let authenticator = &self.connection.credentials.authenticator;
        Ok(match authenticator.authenticate_token(token, &wanted, &self.connection.live).await {
            Ok(Authenticated { user, audiences }) => {
                json!({"authenticated": true, "user": user, "audiences": audiences})
            }
            Err(error) => json!({"user": {}, "error": error}),
        })
    }
}
