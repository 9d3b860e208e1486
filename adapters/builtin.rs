//! The built-in packs, compiled when `tg` was built.

use tg_judge::Judge;
use tg_policy::{Builtin, Machine};

pub const BUILTIN: Builtin = Builtin { files: &[], image: &[] };

/// A judge for this machine's policies.
pub fn judge(machine: Machine) -> Judge {
    Judge::new(BUILTIN, machine)
}
