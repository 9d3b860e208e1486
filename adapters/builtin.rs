//! The built-in packs, compiled when `tg` was built.

use tg_base::Machine;
use tg_judge::Judge;
use tg_policy::Builtin;

pub static BUILTIN: Builtin = Builtin {
    files: include!(concat!(env!("OUT_DIR"), "/builtin_files.rs")),
    image: include_bytes!(concat!(env!("OUT_DIR"), "/builtin.image")),
};

/// A judge for this machine's policies.
pub fn judge(machine: Machine) -> Judge {
    Judge::new(BUILTIN, machine)
}
