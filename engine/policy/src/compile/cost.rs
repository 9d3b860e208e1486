//! A bound on the work of building automata, so that compiling ends before a harness gives up.
//!
//! Each tier has its own, and so have untrusted files, so that no file can use up another's.

use std::collections::HashMap;

use regex_syntax::hir::Hir;

use super::{Compiler, regex};
use crate::layers::Tier;
use crate::problem::{Code, Origin, Problem};

/// In the bytes of the automata built. A usual pattern takes 10 KiB, and the worst 1 MiB.
const MAX_WORK: usize = 96 << 20;

/// The work done so far for each tier, apart from that for its untrusted files.
#[derive(Default)]
pub(super) struct Work {
    done: HashMap<(Tier, bool), usize>,
    /// The first pattern of each layer that was refused, which stands for the rest.
    refused: HashMap<usize, Origin>,
}

impl Compiler<'_> {
    /// What [`regex::matcher`] gives for a pattern written at `at`, unless the bound is reached.
    pub(super) fn build_matcher(
        &mut self,
        (regex, hir): (&str, &Hir),
        anchored: bool,
        at: &Origin,
    ) -> Result<Result<Vec<u8>, regex::RegexError>, Problem> {
        let tier = self.stack.layers.get(at.layer).map_or(Tier::Builtin, |layer| layer.tier);
        let done = self.work.done.entry((tier, self.trusted.contains(&at.layer))).or_default();
        if *done > MAX_WORK && tier != Tier::Builtin {
            let first = self.work.refused.entry(at.layer).or_insert_with(|| at.clone());
            let message = "the patterns from here on take too long to compile";
            let help = "use fewer regular expressions, and keep counted repeats small";
            return Err(first.problem(Code::TooLarge, message, help));
        }
        Ok(regex::matcher(regex, hir, anchored, done))
    }
}
