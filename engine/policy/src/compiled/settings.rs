//! Limits and lists by name, for the mechanisms and commands that are not rules.

use figment::Figment;
use figment::providers::Serialized;
use figment::value::{Dict, Value};
use serde::Deserialize;
use serde::de::DeserializeOwned;

use super::{Key, Policy};

/// A limit or a list that a feature needs is missing, because the policy has a mistake in it.
#[derive(Debug, thiserror::Error)]
#[error("the setting `{name}` has a mistake: run `tg policy lint`")]
pub struct SettingsError {
    name: String,
}

impl From<figment::Error> for SettingsError {
    fn from(error: figment::Error) -> Self {
        match error.kind {
            figment::error::Kind::MissingField(name) => Self { name: name.into_owned() },
            _ => Self { name: error.path.join(".") },
        }
    }
}

/// A limit that counts something. A fraction is rounded down.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Deserialize)]
#[serde(from = "f64")]
pub struct Count(pub usize);

impl From<f64> for Count {
    fn from(limit: f64) -> Self {
        Self(limit as usize)
    }
}

impl Policy {
    /// A feature's settings: each field of `T` is the limit or the list of that name.
    pub fn settings<T: DeserializeOwned>(&self) -> Result<T, SettingsError> {
        Ok(self.provide::<T>().extract()?)
    }

    /// What [`Policy::settings`] extracts from, so that a command can merge its flags over it.
    pub fn provide<T: DeserializeOwned>(&self) -> Figment {
        let list = |name| self.find::<Vec<&str>>(Key::List(name)).map(Value::from);
        let names = serde_aux::serde_introspection::serde_introspect::<T>().iter();
        let values: Dict = names
            .filter_map(|&name| {
                Some((name.to_owned(), self.limit(name).map(Value::from).or_else(|| list(name))?))
            })
            .collect();
        Figment::from(Serialized::defaults(values))
    }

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
