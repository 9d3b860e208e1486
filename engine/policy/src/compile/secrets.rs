//! Signatures of secrets to the groups that scan for them.

use std::collections::{BTreeMap, BTreeSet};

use super::Compiler;
use crate::compiled::{Automaton, Key, Matcher, Purpose, Ref, Signature, SignatureGroup};
use crate::merge::{Merged, Setting};
use crate::problem::{Code, Origin, Problem, suggest};
use crate::written::{self, Many};

/// For each of the first positions and each byte, whether a match may have it there.
type Prefixes = Vec<bool>;

impl<'s> Compiler<'s> {
    pub(super) fn secrets(&mut self, merged: &Merged<'s>, table: u8) {
        let mut by_purpose: BTreeMap<Purpose, Vec<_>> = BTreeMap::new();
        for (kind, written) in &merged.secrets {
            let purpose = match written.value {
                it if !it.files.is_empty() => Purpose::Learn(it.files.to_vec()),
                it if it.mask_only => Purpose::Mask,
                _ => Purpose::Stop,
            };
            match self.signatures(kind, written, merged) {
                Ok(signatures) => by_purpose.entry(purpose).or_default().extend(signatures),
                Err(problem) => self.problems.push(problem),
            }
        }
        let chunks = by_purpose.iter().flat_map(|(purpose, signatures)| {
            signatures.chunks(SignatureGroup::SIZE).map(move |group| (purpose, group, masks(group)))
        });
        let chunks: Vec<_> = chunks.collect();
        let mut groups = Vec::new();
        for (purpose, group, masks) in &chunks {
            let listed: Vec<_> = group.iter().map(|(signature, _)| signature).collect();
            let (purpose, signatures) = ((*purpose).clone(), self.writer.add(&listed));
            groups.push(SignatureGroup { purpose, masks, signatures });
        }
        self.writer.file(Key::Secrets(table), &groups);
    }

    /// One for each prefix. A kind without a `regex` has none, which switches the inherited one off.
    fn signatures(
        &mut self,
        kind: &'s str,
        written: &Setting<&written::Signature>,
        merged: &Merged<'s>,
    ) -> Result<Vec<(Signature<'s>, Prefixes)>, Problem> {
        let (own, at) = (written.value, &written.origin);
        let like = match own.like.as_deref() {
            None => own,
            Some(name) if let Some(like) = merged.secrets.get(name) => like.value,
            Some(name) => {
                let help =
                    suggest(name, merged.secrets.keys().copied(), "name a kind of `secrets`");
                let message = format!("no secret is called `{name}`");
                return Err(at.child("like").problem(Code::UnknownName, message, help));
            }
        };
        let Some(regex) = own.regex.as_ref().or(like.regex.as_ref()) else { return Ok(Vec::new()) };
        let (value, value_bytes) = self.tabulated(regex, true, &at.child("regex"))?;
        let suffix = own.suffix.as_ref().map(|it| self.tabulated(it, true, &at.child("suffix")));
        let mut each = |key: &str, regexes: &[String], anchored| {
            let at = |index| at.child(key).child(index);
            let tabulate =
                |(index, regex): (_, &String)| self.tabulated(regex, anchored, &at(index));
            regexes.iter().enumerate().map(tabulate).collect::<Result<Vec<_>, _>>()
        };
        let mut filters = |key, own: &Option<Many<String>>, like: &Option<Many<String>>| {
            let built = each(key, own.as_deref().or(like.as_deref()).unwrap_or_default(), false);
            built.map(|built| built.into_iter().map(|(at, _)| at).collect())
        };
        let bare = Signature {
            kind,
            prefix: None,
            value,
            suffix: suffix.transpose()?.map(|(at, _)| at),
            unless: filters("unless", &own.unless, &like.unless)?,
            unless_after: filters("unless_after", &own.unless_after, &like.unless_after)?,
        };
        if own.prefix.is_empty() {
            return Ok(vec![(bare, prefixes(&value_bytes))]);
        }
        let after = |(at, bytes): (Ref, Vec<u8>)| {
            (Signature { prefix: Some(at), ..bare.clone() }, prefixes(&bytes))
        };
        Ok(each("prefix", &own.prefix, true)?.into_iter().map(after).collect())
    }

    /// Where the matcher for `regex` is, and its bytes.
    fn tabulated(
        &mut self,
        regex: &str,
        anchored: bool,
        at: &Origin,
    ) -> Result<(Ref, Vec<u8>), Problem> {
        let (matcher, _) = self.matcher(regex, anchored, at)?;
        // Signatures run on every call, which must never have to compile one of ours.
        if self.builtin.is_none()
            && matches!(postcard::from_bytes(&matcher), Ok(Matcher::Source(_)))
        {
            let help = "use fewer counted repeats, or start it with `(?-u)`";
            return Err(at.problem(Code::TooLarge, "its table would be too large", help));
        }
        Ok((self.writer.raw(&matcher), matcher))
    }
}

fn prefixes(matcher: &[u8]) -> Prefixes {
    let mut possible = Vec::new();
    if let Ok(Matcher::Table(automaton)) = postcard::from_bytes(matcher) {
        let mut states = BTreeSet::from([automaton.start()]);
        let may_end =
            |state: &usize| automaton.has(*state, Automaton::MATCHED | Automaton::MATCHES_AT_END);
        while possible.len() < SignatureGroup::PREFIX << 8 && !states.iter().any(may_end) {
            let mut reached = BTreeSet::new();
            for byte in 0..=u8::MAX {
                let mut next: Vec<_> =
                    states.iter().map(|state| automaton.next(*state, byte)).collect();
                next.retain(|next| *next != Automaton::DEAD);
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

/// The `masks` of a [`SignatureGroup`].
fn masks(group: &[(Signature<'_>, Prefixes)]) -> Vec<u8> {
    let mask = |cell| {
        let bits =
            group.iter().enumerate().filter(|(_, (_, prefixes))| prefixes.get(cell) == Some(&true));
        bits.fold(0_u32, |mask, (bit, _)| mask | 1 << bit).to_le_bytes()
    };
    (0..SignatureGroup::PREFIX << 8).flat_map(mask).collect()
}
