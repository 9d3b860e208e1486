//! Whose a line of the log is.

use serde::{Deserialize, Serialize};
use tg_judge::Identity;
use tg_policy::Policy;
use tg_policy::compiled::Provenance;

/// The user, the repository and the policy. A line from an earlier release has none of them.
#[derive(Clone, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Attribution {
    /// The user's email address in git, or else their login.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub user: Option<String>,
    /// The repository's origin, as its host and path.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub remote: Option<String>,
    /// The version of the policy.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub policy_version: Option<String>,
    /// Its git sources, each with its commit.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub policy_sources: Vec<String>,
}

impl Attribution {
    /// For a call of `identity` that was decided by `provenance`. Secrets are masked by `policy`.
    pub fn new(identity: Identity, provenance: &Provenance, policy: &Policy) -> Self {
        let scrubber = super::scrub::Scrubber::new(policy, &[]);
        Self {
            user: identity.user.map(|user| scrubber.label(&user)),
            remote: identity.remote.map(|remote| scrubber.label(&remote)),
            policy_version: Some(provenance.version.clone()),
            policy_sources: provenance.sources.iter().map(|it| scrubber.label(it)).collect(),
        }
    }
}
