//! Keeps rules from repeating themselves, and gives the contract's rules their text.

use tg_judge::{Finding, Verdict};
use tg_policy::{Audience, Decision, EventKind, On, Once, Policy};
use tg_session::contract::Contract;
use tg_session::fingerprint;

use super::{Session, quietly};

impl Session<'_> {
    /// Puts the project's own sections in the place of the built-in ones.
    pub fn apply_contract(&self, policy: &Policy, verdict: &mut Verdict) {
        let is_section = |effect: &Finding| effect.with.section.is_some();
        let effects = &mut verdict.effects;
        if !effects.iter().any(is_section) {
            return;
        }
        let (sections, others): (Vec<_>, _) = effects.drain(..).partition(is_section);
        *effects = others;
        // A sub-agent's section matches each of its results, and is looked up only for the first.
        let is_due = |finding: &Finding| {
            self.call.event != EventKind::Result
                || self.memory().is_new(&format!("due {}", self.topic(&finding.rule, finding.once)))
        };
        let sections: Vec<_> = sections.into_iter().filter(is_due).collect();
        let expanded = quietly(|| {
            sections.first()?;
            let contract = Contract::load(policy, &self.call.cwd);
            verdict.warnings.extend(contract.problem.clone());
            let touched =
                self.with_state(|state| state.touched.iter().map(|file| file.0.clone()).collect());
            let touched: Vec<_> = touched.unwrap_or_default();
            Some(Vec::from_iter(
                sections.iter().flat_map(|section| contract.expand(section, &touched)),
            ))
        });
        effects.extend(expanded.into_iter().flatten());
    }

    /// Takes out what the session was told before, and notes that another hook gave on this call.
    pub fn drop_repeats(&self, verdict: &mut Verdict) {
        let Verdict { finding, effects, warnings, lapsed, .. } = verdict;
        if finding.is_none() && effects.is_empty() && warnings.is_empty() && lapsed.is_empty() {
            return;
        }
        let memory = self.memory();
        lapsed.iter().for_each(|rule| memory.forget(&self.topic(rule, Some(Once::Crossing))));
        let name = |finding: &Finding| match finding.with.section.as_deref().and_then(<[_]>::first)
        {
            Some(section) => format!("{} {section:?}", finding.rule),
            // Notices come several to a rule.
            None if finding.action == On::SessionStart && finding.once != Some(Once::Crossing) => {
                finding.message()
            }
            None => finding.rule.clone(),
        };
        let is_due = |finding: &Finding| {
            finding.once.is_none() || memory.is_new(&self.topic(&name(finding), finding.once))
        };
        *finding = finding.take().filter(is_due);
        // The model never sees a refused prompt, so its notes wait for the next.
        let is_unheard = self.call.event == EventKind::Prompt && self.event.can.turns_down(verdict);
        verdict.effects.retain(|effect| match effect.decision {
            Decision::Note if is_unheard && effect.with.to != Some(Audience::User) => false,
            _ if effect.once.is_some() => is_due(effect),
            Decision::Note => {
                let topic = format!(
                    "{} {} {:?}",
                    name(effect),
                    fingerprint(self.call),
                    self.call.outcome.failed
                );
                !memory.is_echo(&topic, &self.event.session.route)
            }
            _ => true,
        });
        verdict.warnings.retain(|warning| memory.is_new(&format!("warning {warning}")));
    }

    fn topic(&self, rule: &str, once: Option<Once>) -> String {
        if once == Some(Once::Session) {
            return format!("rule {rule}");
        }
        let epoch = quietly(|| self.with_state(|state| state.epoch)).unwrap_or(0);
        format!("rule {rule} {:?} {epoch}", self.event.session.agent)
    }
}
