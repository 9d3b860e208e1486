//! This machine's harnesses, as `tg context` looks at them.

use tg_base::Machine;
use tg_measure::context::{Scope, Selection};

use super::servers;
use crate::protocol::catalogue::Catalogue;

/// The scope of `selection`, as seen from the directory `here`.
pub fn scope(selection: &Selection, here: &str, machine: &Machine) -> anyhow::Result<Scope> {
    let layouts = Catalogue::load(machine).into_layouts();
    let mut scope =
        Scope::new(selection, layouts, here, crate::builtin::guard(machine.clone()).judge())?;
    scope.mcp = servers::configs(machine, &scope.workspace.root, &[])?;
    Ok(scope)
}
