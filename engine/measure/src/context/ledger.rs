//! What a harness has recorded of its spending.

use serde::Serialize;
use serde_json::Value;

use crate::context::Site;
use crate::context::files::{self, Damaged, noting};

/// The recorded figures. One that is not recorded is none.
#[derive(Debug, Default, Serialize)]
pub struct Cost {
    pub balance: Option<f64>,
    pub day: Option<String>,
    pub day_usage: Option<f64>,
    /// The tokens of the smallest turn, which is little more than the static context.
    pub smallest_turn_tokens: Option<u64>,
    /// The cost of the cheapest turn.
    pub smallest_turn_cost: Option<f64>,
    /// Why there are no figures.
    pub reason: Option<&'static str>,
}

impl Cost {
    pub(crate) fn of(site: &Site<'_>, damaged: &mut Vec<Damaged>) -> Self {
        let unknown = |reason| Self { reason: Some(reason), ..Self::default() };
        let Some(fields) = &site.layout.ledger else {
            return unknown("this harness keeps no ledger");
        };
        let Some(path) = site.in_home(&fields.file).filter(|path| files::exists(path)) else {
            return unknown("no usage is recorded");
        };
        let Some(ledger) = noting(files::read_config(&path), damaged).map(|file| file.value) else {
            return unknown("its ledger is damaged");
        };
        let number = |value: &Value, pointer: &str| {
            let value = value.pointer(pointer)?;
            value.as_f64().or_else(|| value.as_str()?.parse().ok())
        };
        let least = |pointer: &str| {
            let turns = ledger.pointer(&fields.turns)?.as_array()?.iter();
            turns.filter_map(|turn| number(turn, pointer)).filter(|it| *it > 0.0).reduce(f64::min)
        };
        Self {
            balance: number(&ledger, &fields.balance),
            day: ledger.pointer(&fields.day).and_then(Value::as_str).map(str::to_owned),
            day_usage: number(&ledger, &fields.spent),
            smallest_turn_tokens: least(&fields.turn_tokens).map(|tokens| tokens as u64),
            smallest_turn_cost: least(&fields.turn_cost),
            reason: None,
        }
    }
}
