//! `tg prune`.

use tg_base::{Machine, paths};
use tg_guard::Reader;

use super::Exit;
use crate::render::output::{self, say};
use crate::render::prune as words;
use crate::render::style::{DIM, WARN, paint};

const EXAMPLES: &str = "\
Examples:
  tg prune src/cart.ts                    An outline, with each definition's lines
  tg prune src/cart.ts Cart.total load    Two symbols, with the types and imports that they use
  tg prune src/cart.ts 212                The definition that holds line 212";

/// Show some symbols of a source file with what they use, or its outline
///
/// TypeScript, JavaScript, Python, Rust, Go and Java are parsed, and other files are read by their
/// braces and indentation. Secrets are masked. Exits 1 if a symbol is not found.
#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub struct Arguments {
    /// The source file
    file: String,
    /// A name, a path such as `Class.method`, or a line's number
    #[arg(value_name = "SYMBOL")]
    symbols: Vec<String>,
    /// Leave out the original line numbers
    #[arg(long)]
    no_line_numbers: bool,
    /// Report as JSON
    #[arg(long)]
    json: bool,
}

pub fn run(arguments: &Arguments, machine: &Machine) -> anyhow::Result<Exit> {
    let guard = crate::builtin::guard(machine.clone());
    let reader = Reader { guard: &guard, harness: "cli", cwd: &paths::current()? };
    let pruned = reader.prune(&arguments.file, &arguments.symbols, !arguments.no_line_numbers)?;
    let found_all = pruned.view.not_found.is_empty();
    if arguments.json {
        output::json(&pruned)?;
    } else {
        say!("{}", paint(if found_all { DIM } else { WARN }, words::summary(&pruned)));
        output::print(words::text(&pruned));
    }
    Ok(Exit::of(found_all))
}
