//! Bearer tokens that are known from the start.

use std::collections::HashMap;
use std::sync::Arc;

use ring::digest::{SHA256, digest};
use rollcall_api::UserInfo;

use super::{hex, random_bytes, with_implied_group};

/// Users by the digests of their tokens, so that the time of a look-up says nothing of a token.
#[derive(Default)]
pub struct StaticTokens(HashMap<Vec<u8>, Arc<UserInfo>>);

impl StaticTokens {
    /// Reads the lines `token,user,uid,"group,group"` of a `--token-auth-file`.
    pub fn from_csv(text: &str) -> Result<Self, String> {
        let mut tokens = Self::default();
        for (line, number) in text.lines().zip(1..).filter(|(line, _)| !line.is_empty()) {
            let columns = columns(line);
            let [token, username, uid, rest @ ..] = &*columns else {
                return Err(format!(
                    "line {number} needs at least 3 columns: token, user name, user uid"
                ));
            };
            let groups = rest.iter().take(1).flat_map(|list| list.split(',')).map(String::from);
            let (username, uid, groups) = (username.clone(), uid.clone(), groups.collect());
            tokens.insert(token, UserInfo { username, uid, groups, ..UserInfo::default() });
        }
        Ok(tokens)
    }

    /// Makes up a token for a user, and returns it.
    pub fn generate(&mut self, user: UserInfo) -> Result<String, String> {
        let token = format!("rollcall-{}", hex(&random_bytes::<32>()?));
        self.insert(&token, user);
        Ok(token)
    }

    pub(super) fn user_of(&self, token: &str) -> Option<Arc<UserInfo>> {
        self.0.get(digest(&SHA256, token.as_bytes()).as_ref()).cloned()
    }

    fn insert(&mut self, token: &str, user: UserInfo) {
        self.0.insert(digest(&SHA256, token.as_bytes()).as_ref().into(), with_implied_group(user));
    }
}

/// A comma between quotes is part of its column.
fn columns(line: &str) -> Vec<String> {
    let mut is_quoted = false;
    let is_separator = |letter| {
        is_quoted ^= letter == '"';
        letter == ',' && !is_quoted
    };
    let unquote = |column: &str| {
        let inner = column.strip_prefix('"').and_then(|rest| rest.strip_suffix('"'));
        inner.unwrap_or(column).replace("\"\"", "\"")
    };
    line.split(is_separator).map(unquote).collect()
}
