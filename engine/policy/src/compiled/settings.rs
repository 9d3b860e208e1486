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

    /// The same for a feature that must go on: a limit with a mistake is as it was without it.
    pub fn settings_despite_mistakes<T: DeserializeOwned>(&self) -> Result<T, SettingsError> {
        Ok(self.provide_with::<T>(|name| self.limit(name)).extract()?)
    }

    /// What [`Policy::settings`] extracts from, so that a command can merge its flags over it.
    pub fn provide<T: DeserializeOwned>(&self) -> Figment {
        self.provide_with::<T>(|name| self.find(Key::Limit(name)))
    }

    fn provide_with<T: DeserializeOwned>(&self, limit: impl Fn(&str) -> Option<f64>) -> Figment {
        let list = |name| self.find::<Vec<&str>>(Key::List(name)).map(Value::from);
        let names = serde_aux::serde_introspection::serde_introspect::<T>().iter();
        let values: Dict = names
            .filter_map(|&name| {
                Some((name.to_owned(), limit(name).map(Value::from).or_else(|| list(name))?))
            })
            .collect();
        Figment::from(Serialized::defaults(values))
    }

    /// The limit `name`, as all the layers give it or, if that has a mistake, as the sound ones do.
    pub fn limit(&self, name: &str) -> Option<f64> {
        self.find(Key::Limit(name)).or_else(|| self.find(Key::EarlierLimit(name)))
    }

    /// The limit `name`, as it is without a repository's untrusted files.
    pub fn trusted_limit(&self, name: &str) -> Option<f64> {
        self.find(Key::TrustedLimit(name)).unwrap_or_else(|| self.limit(name))
    }

    /// The list `name`, as it is without a repository's untrusted files.
    pub fn trusted_list(&self, name: &str) -> Vec<&str> {
        self.find(Key::TrustedList(name)).unwrap_or_else(|| self.list(name))
    }

    /// The entries of the list `name`, which are none if there is no such list.
    pub fn list(&self, name: &str) -> Vec<&str> {
        self.find(Key::List(name)).unwrap_or_default()
    }
}
