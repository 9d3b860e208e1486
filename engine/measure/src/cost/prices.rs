//! What a token costs: dated list prices, and the user's own over them.

use std::collections::BTreeMap;
use std::iter::Sum;
use std::ops::{AddAssign, Mul, Sub};

use serde::{Deserialize, Serialize};
use tg_base::{Machine, file, paths, text};

use super::words::Words;
use crate::Error;
use crate::transcript::Request;

const VERSION: u32 = 1;
const BUILT_IN: &str = include_str!("prices.toml");
/// The user's own, in their folder of settings.
const FILE_NAME: &str = "prices.toml";
const MAX_BYTES: u64 = 4 << 20;
/// A price is for this many tokens.
const UNIT: f64 = 1e6;

/// Some tokens, and what those of them cost whose model has a price.
#[derive(Clone, Copy, Debug, Default, Serialize)]
pub struct Amount {
    #[serde(serialize_with = "rounded")]
    pub tokens: f64,
    pub cost: f64,
}

fn rounded<S: serde::Serializer>(tokens: &f64, to: S) -> Result<S::Ok, S::Error> {
    to.serialize_u64(tokens.round() as u64)
}

impl Amount {
    /// Its share of `whole`: of the cost, or where nothing has a price, of the tokens.
    pub fn share_of(self, whole: Self) -> f64 {
        if whole.cost > 0.0 { self.cost / whole.cost } else { self.tokens / whole.tokens.max(1.0) }
    }
}

impl AddAssign for Amount {
    fn add_assign(&mut self, other: Self) {
        *self = Self { tokens: self.tokens + other.tokens, cost: self.cost + other.cost };
    }
}

impl Sum for Amount {
    fn sum<I: Iterator<Item = Self>>(amounts: I) -> Self {
        let mut sum = Self::default();
        amounts.for_each(|amount| sum += amount);
        sum
    }
}

impl Sub for Amount {
    type Output = Self;

    fn sub(self, other: Self) -> Self {
        Self { tokens: self.tokens - other.tokens, cost: self.cost - other.cost }
    }
}

impl Mul<f64> for Amount {
    type Output = Self;

    fn mul(self, times: f64) -> Self {
        Self { tokens: self.tokens * times, cost: self.cost * times }
    }
}

/// What one token of each kind came to in one request.
#[derive(Clone, Copy, Default)]
pub struct Rates {
    pub read: Amount,
    /// The mean of those that were not read from the cache.
    pub new: Amount,
    pub output: Amount,
    /// What keeping each of those for an hour would have added, if they were kept for less.
    pub hour_extra: Option<f64>,
    pub is_priced: bool,
}

/// The prices that a bill goes by.
#[derive(Deserialize, Serialize)]
#[serde(deny_unknown_fields)]
pub struct Prices {
    #[serde(skip_serializing)]
    version: Option<u32>,
    /// The day on which the list prices were taken.
    #[serde(default, serialize_with = "as_text")]
    pub date: Option<toml::Value>,
    /// The user's files that override them.
    #[serde(skip_deserializing)]
    pub files: Vec<String>,
    #[serde(skip_serializing)]
    models: BTreeMap<String, Price>,
}

fn as_text<S: serde::Serializer>(date: &Option<toml::Value>, to: S) -> Result<S::Ok, S::Error> {
    date.as_ref().map(toml::Value::to_string).serialize(to)
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Price {
    input: Figure,
    output: Figure,
    cache_read: Option<Figure>,
    cache_write: Option<Figure>,
    cache_write_hour: Option<Figure>,
    /// What each of a request's modes multiplies all prices by.
    #[serde(default)]
    modes: BTreeMap<String, Figure>,
    long: Option<Long>,
}

/// What the prices of a request are multiplied by when its prompt is `over` so many tokens.
#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Long {
    over: u64,
    input: Figure,
    output: Figure,
}

#[derive(Clone, Copy, Deserialize)]
#[serde(try_from = "f64")]
struct Figure(f64);

impl TryFrom<f64> for Figure {
    type Error = &'static str;

    fn try_from(number: f64) -> Result<Self, Self::Error> {
        (0.0..=UNIT)
            .contains(&number)
            .then_some(Self(number))
            .ok_or("a price is from 0 to a million")
    }
}

impl Prices {
    /// The list prices, under those in the user's settings and then those in `named`.
    pub fn load(machine: &Machine, named: Option<&str>) -> Result<Self, Error> {
        let mut prices: Self = toml::from_str(BUILT_IN)?;
        let usual = machine.config_dir().map(|folder| paths::child(&folder, FILE_NAME));
        let usual = usual.filter(|path| std::path::Path::new(path).exists());
        for path in usual.as_deref().into_iter().chain(named) {
            let bytes =
                file::read(path, MAX_BYTES).map_err(|it| Error::Unreadable(path.into(), it))?;
            let own = Self::parse(&bytes).map_err(|cause| Error::Damaged(path.into(), cause))?;
            prices.models.extend(own.models);
            prices.files.push(path.to_owned());
        }
        Ok(prices)
    }

    fn parse(bytes: &[u8]) -> Result<Self, String> {
        let text = text::decode(bytes).map_err(|cause| cause.to_string())?;
        let prices: Self = toml::from_str(&text).map_err(|error| {
            let line = text::line_of(text.as_bytes(), error.span().map_or(0, |span| span.start));
            format!("line {line}: {}", error.message())
        })?;
        match prices.version {
            None | Some(VERSION) => Ok(prices),
            Some(other) => Err(format!("`version` is {other}, and this tg reads {VERSION}")),
        }
    }

    /// Nothing costs anything if the model is unknown.
    pub(super) fn rates(&self, request: &Request, words: &Words) -> Rates {
        let token = |price: f64| Amount { tokens: 1.0, cost: price / UNIT };
        let name = request.model.name.as_deref().unwrap_or_default();
        let Some(price) =
            self.models.get(name).or_else(|| self.models.get(&words.plain_model(name)))
        else {
            return Rates {
                read: token(0.0),
                new: token(0.0),
                output: token(0.0),
                ..Rates::default()
            };
        };
        let (tokens, modes) = (request.tokens, request.model.modes.iter());
        let times: f64 = modes.filter_map(|mode| Some(price.modes.get(mode)?.0)).product();
        let long = price.long.as_ref().filter(|long| tokens.prompt() > long.over);
        let (times_in, times_out) =
            long.map_or((times, times), |it| (times * it.input.0, times * it.output.0));
        let write = price.cache_write.unwrap_or(price.input).0;
        let hour_extra = price.cache_write_hour.map_or(0.0, |hour| hour.0 - write);
        let new = tokens.input as f64 * price.input.0
            + tokens.cache_write as f64 * write
            + request.hour_writes as f64 * hour_extra;
        let new = match tokens.input + tokens.cache_write {
            0 => write,
            count => new / count as f64,
        };
        let could_be_longer =
            tokens.cache_write > 0 && request.hour_writes == 0 && hour_extra > 0.0;
        Rates {
            read: token(times_in * price.cache_read.unwrap_or(price.input).0),
            new: token(times_in * new),
            output: token(times_out * price.output.0),
            hour_extra: could_be_longer.then_some(times_in * hour_extra / UNIT),
            is_priced: true,
        }
    }
}
