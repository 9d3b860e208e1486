//! A command's flag over the policy's limit of the same meaning.

use figment::providers::Serialized;
use serde::Serialize;
use serde::de::DeserializeOwned;
use tg_policy::{Policy, SettingsError};

/// The settings `T` of `policy`, in which `flag` is the limit `name` if it was given.
pub(crate) fn with_flag<T: DeserializeOwned>(
    policy: &Policy,
    name: &str,
    flag: Option<impl Serialize>,
) -> Result<T, SettingsError> {
    let mut settings = policy.provide::<T>();
    if let Some(value) = flag {
        settings = settings.merge(Serialized::default(name, value));
    }
    Ok(settings.extract()?)
}
