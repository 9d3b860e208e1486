//! The built-in packs, compiled when `tg` was built.

use tg_base::Machine;
use tg_guard::Guard;
use tg_policy::Builtin;

pub static BUILTIN: Builtin = Builtin {
    files: include!(concat!(env!("OUT_DIR"), "/builtin_files.rs")),
    image: include_bytes!(concat!(env!("OUT_DIR"), "/builtin.image")),
};

/// A guard for the policies of `machine`, on top of the built-in packs.
pub fn guard(machine: Machine) -> Guard {
    Guard::new(BUILTIN, machine)
}
