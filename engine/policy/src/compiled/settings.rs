//! Limits and lists by name, for the mechanisms and commands that are not rules.

use super::{Key, Policy};

impl Policy {
    /// The limit `name`, as all the layers give it.
    pub fn limit(&self, name: &str) -> Option<f64> {
        self.find(Key::Limit(name))
    }

    /// The limit `name`, as it is without a repository's untrusted files.
    pub fn trusted_limit(&self, name: &str) -> Option<f64> {
        self.find(Key::TrustedLimit(name)).unwrap_or_else(|| self.limit(name))
    }

    /// The entries of the list `name`, which are none if there is no such list.
    pub fn list(&self, name: &str) -> Vec<&str> {
        self.find(Key::List(name)).unwrap_or_default()
    }
}
