//! Signatures of secrets to the groups that scan for them.

use std::collections::BTreeSet;

use super::Compiler;
use crate::compiled::{Automaton, Key, Matcher, Signature, SignatureGroup};
use crate::merge::{Merged, Setting};
use crate::problem::{Code, Problem};
use crate::written;

/// For each of the first positions and each byte, whether a match may have it there.
type Prefixes = Vec<bool>;

impl<'s> Compiler<'s> {
    pub(super) fn secrets(&mut self, merged: &Merged<'s>, table: u8) {
        let mut signatures = Vec::new();
        for (kind, written) in &merged.secrets {
            match self.signature(kind, written) {
                Ok(signature) => signatures.extend(signature),
                Err(problem) => self.problems.push(problem),
            }
        }
        let masks: Vec<_> = signatures.chunks(SignatureGroup::SIZE).map(masks).collect();
        let groups = signatures.chunks(SignatureGroup::SIZE).zip(&masks).map(|(group, masks)| {
            SignatureGroup {
                masks,
                signatures: group.iter().map(|(signature, _)| signature.clone()).collect(),
            }
        });
        let record = self.writer.hot(&groups.collect::<Vec<_>>());
        self.writer.index(Key::Secrets(table).hash(), record);
    }

    /// A signature without a `regex` switches the inherited one off.
    fn signature(
        &mut self,
        kind: &'s str,
        written: &Setting<&written::Signature>,
    ) -> Result<Option<(Signature<'s>, Prefixes)>, Problem> {
        let Some(regex) = &written.value.regex else { return Ok(None) };
        let (matcher, _) = self.matcher(regex, true, &written.origin.child("regex"))?;
        let unless = written
            .value
            .unless
            .as_ref()
            .map(|unless| self.matcher(unless, false, &written.origin.child("unless")));
        let unless = unless.transpose()?.map(|(unless, _)| unless);
        // Signatures run on every call, which must never have to compile one of ours.
        let is_late =
            |matcher: &Vec<u8>| matches!(postcard::from_bytes(matcher), Ok(Matcher::Source(_)));
        if self.builtin.is_none() && unless.iter().chain([&matcher]).any(is_late) {
            let help = "use fewer counted repeats, or start it with `(?-u)`";
            return Err(written.origin.problem(
                Code::TooLarge,
                "its table would be too large",
                help,
            ));
        }
        let unless = unless.map(|unless| self.writer.raw(&unless, true));
        Ok(Some((
            Signature { kind, matcher: self.writer.raw(&matcher, true), unless },
            prefixes(&matcher),
        )))
    }
}

fn prefixes(matcher: &[u8]) -> Prefixes {
    let mut possible = Vec::new();
    if let Ok(Matcher::Table(automaton)) = postcard::from_bytes(matcher) {
        let mut states = BTreeSet::from([Automaton::START]);
        while possible.len() < SignatureGroup::PREFIX << 8
            && !states.iter().any(|state| automaton.has(*state, Automaton::MATCHED))
        {
            let mut reached = BTreeSet::new();
            for byte in 0..=u8::MAX {
                let next: Vec<_> = states
                    .iter()
                    .map(|state| automaton.next(*state, byte))
                    .filter(|next| *next != 0)
                    .collect();
                possible.push(!next.is_empty());
                reached.extend(next);
            }
            states = reached;
        }
    }
    // Any byte may follow a match that has ended.
    possible.resize(SignatureGroup::PREFIX << 8, true);
    possible
}

fn masks(group: &[(Signature<'_>, Prefixes)]) -> Vec<u8> {
    let mask = |cell| {
        let bits =
            group.iter().enumerate().filter(|(_, (_, prefixes))| prefixes.get(cell) == Some(&true));
        bits.fold(0_u32, |mask, (bit, _)| mask | 1 << bit)
    };
    (0..SignatureGroup::PREFIX << 8).flat_map(|cell| mask(cell).to_le_bytes()).collect()
}
