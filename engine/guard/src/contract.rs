//! What the output contract would inject into a session that is only described.

use tg_judge::{Call, FactQuery, FactSource, FactValue, Finding};
use tg_policy::{EventKind, Fact};
use tg_session::contract::Contract;

use crate::guard::Guard;

impl Guard {
    /// The contract in `cwd`, and the notes that a prompt would bring once the files `touched` have
    /// been read or changed.
    pub fn contract(
        &self,
        cwd: &str,
        touched: Vec<String>,
        is_sub_agent: bool,
    ) -> (Contract, Vec<Finding>) {
        let session = Supposed { touched, is_sub_agent };
        let call = Call { event: EventKind::Prompt, cwd: cwd.to_owned(), ..Call::default() };
        let evaluation = self.judge.judge_with(&call, &[&session]);
        let contract = Contract::load(&evaluation.policy, cwd);
        let notes = evaluation.verdict.effects.iter();
        let due = notes.flat_map(|note| contract.expand(note, &session.touched)).collect();
        (contract, due)
    }
}

struct Supposed {
    touched: Vec<String>,
    is_sub_agent: bool,
}

impl FactSource for Supposed {
    fn value_of(&self, fact: Fact, _: &FactQuery<'_>) -> Option<FactValue> {
        match fact {
            Fact::SessionTouched | Fact::SessionChanged => {
                Some(FactValue::Texts(self.touched.clone()))
            }
            Fact::SessionSubAgent => Some(FactValue::Bool(self.is_sub_agent)),
            _ => None,
        }
    }
}
